# The query selector and the pointer-generator on Debatepedia (Nema et al. 2017), sized for two cores.
# The folder holds train, val and test files with the columns document, query and summary.
data:
  train: debatepedia
  val: debatepedia
  test: debatepedia
  max_source_tokens: 160
  max_target_tokens: 40
model:
  kind: pointer
  query: true
  vocabulary: 4000
  embedding: 64
  hidden: 128
  selector_hidden: 48
  decoder_hidden: 128
  attention: 64
  length_embedding: 16
  shortened_share: 0
  word_features: true
  dropout: 0.3
train:
  epochs: 6
  batch_size: 32
  learning_rate: 4.0e-3
  warmup: 0.03
  clip: 2
stages:
  selector: {epochs_factor: 0.5}
  combined: {epochs_factor: 0.33, rate_factor: 0.2}
decode:
  max_tokens: 40
report:
  lengths: [5, 10, 12, 15]
