DEFAULT_MODEL = "facebook/bart-large-cnn"
