# Saito et al.'s settings for MS MARCO 2.1. They give no epochs, batch size or clipping: those are usual ones.
# The test split has no answers, so validation rows are scored, as in the paper. The paper drew its rows at random;
# these are the first ones, with limits that count the unanswered rows too.
data:
  train: microsoft/ms_marco:v2.1:train
  val: microsoft/ms_marco:v2.1:validation
  test: microsoft/ms_marco:v2.1:validation
  limit: 480000
  eval_limit: 18000
  max_source_tokens: 800
  max_target_tokens: 100
model:
  kind: pointer
  query: true
  glove: null  # the paper freezes glove.6B.100d.txt: give its path
  embedding: 100
  hidden: 256
  length_embedding: 100
  length_encoding: table
  shortened_share: 0
  uniform_share: 0
  dropout: 0.3
train:
  epochs: 12
  batch_size: 16
  micro_batch_tokens: 12800
  optimizer: adagrad
  learning_rate: 0.15
  schedule: constant
  warmup: 0
  weight_decay: 0
  clip: 2
  precision: float32
stages:
  selector: {epochs_factor: 0.25}
  combined: {epochs_factor: 0.25, rate_factor: 0.3333}  # a rate of 0.05
decode:
  max_tokens: 120
