# bart-base on a small model-written sample: enough to see every stage run, too little to judge a model by.
data:
  train: sample:chats
  val: sample:chats
  test: sample:chats
model:
  base: facebook/bart-base
train:
  epochs: 2
  learning_rate: 7.0e-5
decode:
  max_tokens: 64
