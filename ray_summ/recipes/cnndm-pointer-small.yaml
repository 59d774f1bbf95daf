# The selector and the pointer-generator on 10,000 articles, sized for two cores.
data:
  train: abisee/cnn_dailymail:3.0.0:train
  val: abisee/cnn_dailymail:3.0.0:validation
  test: abisee/cnn_dailymail:3.0.0:test
  limit: 10000
  eval_limit: 1000
  max_source_tokens: 400
  max_target_tokens: 100
model:
  kind: pointer
  vocabulary: 8000
  embedding: 64
  hidden: 128
  selector_hidden: 48
  decoder_hidden: 128
  attention: 64
  length_embedding: 16
  word_features: true
  sentence_weights: true
  dropout: 0.15
train:
  epochs: 8
  batch_size: 16
  learning_rate: 4.0e-3
  warmup: 0.03
  clip: 2
stages:
  selector: {epochs_factor: 0.375}
  combined: {epochs_factor: 0.125, rate_factor: 0.1}
decode:
  max_tokens: 120
