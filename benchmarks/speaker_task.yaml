# The placements on sinusoidal positions, at two scales. Give data.train, data.val and data.test the folder that
# speaker_task.py wrote.
data:
  train: speaker-task
  val: speaker-task
  test: speaker-task
model:
  base: untrained-pegasus
  dropout: 0
train:
  epochs: 1
  batch_size: 32
  learning_rate: 3.0e-3
  label_smoothing: 0
  precision: float32
  validate_every: 75
decode:
  beams: 1
  max_tokens: 12
sweep:
  grid:
    model.speaker_scale: [0.1, 10]
    model.placement: [none, whole, former-half, latter-half, first-quarter, second-quarter, third-quarter, fourth-quarter]
