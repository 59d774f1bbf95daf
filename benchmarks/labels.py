"""The pseudo-labels beside the same procedure on rouge-score's LCS, on texts that are already split."""

import statistics
import time
from argparse import Namespace

from plain_labels import plain_labels
from table import Row, Section

from ray_summ.corpora import Corpus
from ray_summ.labels import pseudo_labels
from ray_summ.models.pointer.examples import sentence_starts
from ray_summ.text.tokens import tokenize

DOCUMENTS, SOURCE_TOKENS = 200, 400


def section(options: Namespace) -> Section:
    rows = []
    for record in Corpus.open(options.articles, need_references=True).records(DOCUMENTS):
        source = tokenize(record.text, SOURCE_TOKENS)
        rows.append((source.forms, sentence_starts(record.text, source), tokenize(record.references[0]).forms))
    rates: dict[str, list[float]] = {"ray-summ": [], "rouge-score": []}
    for _ in range(options.rounds):
        counts = []
        for name, label in (("ray-summ", pseudo_labels), ("rouge-score", plain_labels)):
            started = time.process_time()
            labels = [label(*row) for row in rows]
            rates[name].append(len(rows) / (time.process_time() - started))
            counts.append(list(map(sum, labels)))
        if counts[0] != counts[1]:
            raise SystemExit("The two label different numbers of words.")
    ours, theirs = map(statistics.median, rates.values())
    both = [Row("ray-summ", ours, ours / theirs), Row("the same on rouge-score's LCS", theirs, 1)]
    return f"Pseudo-labels on one core: {len(rows)} articles", both
