"""A file that holds one document, for `summarize`."""

import json

from ray_summ.corpora.cells import as_source
from ray_summ.corpora.corpus import Corpus
from ray_summ.corpora.files import read_text, suffix_of
from ray_summ.corpora.formats import READERS
from ray_summ.corpora.formats.documents import open_document
from ray_summ.errors import UserError
from ray_summ.records import Record


def read_document(name: str) -> Record:
    """Text, a transcript, a JSON list of turns, or a table of one row. Any other table is a corpus."""
    suffix = suffix_of(name)
    if READERS.get(suffix, open_document) is open_document:
        return Record(name, read_text(name))
    first, *others = Corpus.open(name).records(2)
    if not others:
        return first
    try:
        turns = as_source(json.loads(read_text(name)))[1] if suffix == ".json" else ()
    except ValueError:
        turns = ()
    if not (turns and all(speaker for speaker, *_ in turns)):
        raise UserError(f"{name} has several rows: summarize it with ray-summ batch.")
    return Record(name, turns=turns)
