# SE-PEGASUS on the MediaSum dialogues of at most 512 tokens. Put the release's two files in the working directory, or
# override the four paths. The paper gives no hyperparameters: these are usual ones, untuned.
data:
  train: news_dialogue.json
  val: news_dialogue.json
  test: news_dialogue.json
  split_file: train_val_test_split.json
  max_source_tokens: 512
  max_target_tokens: 96
  drop_long: true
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
