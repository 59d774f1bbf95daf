# Both papers' ideas in bart-base: it knows speakers, counts down to a length, and takes a selector's weights.
data:
  train: knkarthick/samsum
  val: knkarthick/samsum
  test: knkarthick/samsum
  max_source_tokens: 512
  max_target_tokens: 96
model:
  base: facebook/bart-base
  placement: auto
  countdown: true
  combined_attention: true
train:
  epochs: 3
  batch_size: 8
  learning_rate: 5.0e-5
decode:
  max_tokens: 96
  length_penalty: 2.0
