"""Files, folders and hub datasets, read as records."""

from ray_summ.corpora.charsets import decode_text
from ray_summ.corpora.columns import Columns
from ray_summ.corpora.corpus import Corpus
from ray_summ.corpora.files import open_lines, read_text

__all__ = ["Columns", "Corpus", "decode_text", "open_lines", "read_text"]
