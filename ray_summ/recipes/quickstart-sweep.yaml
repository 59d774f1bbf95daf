# A tiny PEGASUS on a small model-written sample, with no downloads.
# Enough to see a sweep run and to read its report, too little to rank the placements.
data:
  train: sample:chats
  val: sample:chats
  test: sample:chats
  max_source_tokens: 256
model:
  base: untrained-pegasus
  untrained: {vocabulary: 400}
  speaker_scale: 1.0
train:
  epochs: 8
  batch_size: 16
  learning_rate: 3.0e-3
  precision: float32
decode:
  min_tokens: 20
  max_tokens: 40
