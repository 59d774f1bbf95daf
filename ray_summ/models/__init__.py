DEFAULT_MODEL = "facebook/bart-large-cnn"
EXTRACT = "extract"
DEFAULT_SELECTOR = "cross-encoder/ms-marco-MiniLM-L6-v2"
MULTILINGUAL_SELECTOR = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MAX_LENGTH = 512  # the most words that a length embedding covers
