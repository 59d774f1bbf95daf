# SE-PEGASUS on SAMSum (Naraki, Sakai and Hayashi). The paper gives no hyperparameters: these are usual ones, untuned.
data:
  train: knkarthick/samsum
  val: knkarthick/samsum
  test: knkarthick/samsum
  max_source_tokens: 512
  max_target_tokens: 96
model:
  base: google/pegasus-xsum
  placement: fourth-quarter
train:
  epochs: 5
  batch_size: 32
  micro_batch_tokens: 4096
  learning_rate: 5.0e-5
decode:
  beams: 8
  max_tokens: 96
  length_penalty: 0.8
