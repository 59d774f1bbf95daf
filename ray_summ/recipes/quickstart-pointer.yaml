# A query selector and a pointer-generator on a small model-written sample, with no downloads.
# Enough to see every stage run, too little to learn to summarize.
data:
  train: sample:notices
  val: sample:notices
  test: sample:notices
model:
  kind: pointer
  query: true
  min_count: 10
  embedding: 32
  hidden: 48
  length_embedding: 8
  dropout: 0.1
train:
  epochs: 12
  learning_rate: 8.0e-3
  validate_every: 36
  precision: float32
decode:
  max_tokens: 40
report:
  lengths: [5, 10, 15]
