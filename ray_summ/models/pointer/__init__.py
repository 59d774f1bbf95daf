MAX_LENGTH = 512  # the most words that a length embedding covers
