"""Times the pseudo-labels beside the same procedure on rouge-score's LCS, on texts that are already split.

python benchmarks/labels.py CORPUS
"""

import argparse
import statistics
import time

from plain_labels import plain_labels

from ray_summ.corpora import Corpus
from ray_summ.labels import pseudo_labels
from ray_summ.models.pointer.examples import sentence_starts
from ray_summ.text.tokens import tokenize


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--documents", type=int, default=200)
    parser.add_argument("--source-tokens", type=int, default=400)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    rows = []
    for record in Corpus.open(options.corpus, need_references=True).records(options.documents):
        source = tokenize(record.text, options.source_tokens)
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
    print(f"ray-summ {ours:,.0f} documents a second, rouge-score {theirs:,.1f}, ratio {ours / theirs:.0f}")


if __name__ == "__main__":
    main()
