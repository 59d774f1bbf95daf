"""Word budgets on a stock checkpoint, beside `max_length`, which is how transformers limits a summary.

python benchmarks/length.py CORPUS
"""

import argparse
import json
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import fmean

from ray_summ import Summarizer
from ray_summ.corpora import Corpus
from ray_summ.decoding.engine import Request
from ray_summ.decoding.writer import Writer
from ray_summ.evaluation import score_records
from ray_summ.models import DEFAULT_MODEL
from ray_summ.records import Document, Record
from ray_summ.reports.score_table import aligned
from ray_summ.text.sentences import ends_sentence
from ray_summ.text.words import count_words

TOKENS_A_WORD = 1.3  # in English news, for BART


def with_max_length(writer: Writer, texts: list[str], tokens: int) -> list[str]:
    """The search of `generate` with `max_length` set, on our kernels, so that only the length control differs."""
    least = min(writer.settings.min_tokens, tokens)
    settings = replace(writer.settings, min_tokens=least, max_tokens=tokens, forces_end_token=True)
    sources = (writer.generator.read(Document(text)) for text in texts)
    results = writer.engine.run(Request(source, settings, None) for source in sources)
    return [result.hypothesis.text.strip() for result in results]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="documents with reference summaries")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--documents", type=int, default=100)
    parser.add_argument("--words", type=int, nargs="+", default=[15, 30, 60, 100])
    parser.add_argument("--summaries", type=Path, help="a JSON Lines file to add the summaries to")
    parser.add_argument("--without-peer", action="store_true")
    options = parser.parse_args()
    records = Corpus.open(options.corpus, need_references=True).records()
    chosen = list(islice(records, options.skip, options.skip + options.documents))
    texts = [record.text for record in chosen]
    summarizer = Summarizer.load(options.model)
    writer = summarizer._writer

    rows = [["control", "budget", "words", "over budget", "whole sentence", "ROUGE-1", "ROUGE-2", "seconds"]]
    for words in options.words:
        for control in ("--words",) if options.without_peer else ("--words", "max_length"):
            started = time.process_time()
            if control == "--words":
                summaries = [summary.text for summary in summarizer.summarize_many(texts, words=words)]
            else:
                summaries = with_max_length(writer, texts, round(words * TOKENS_A_WORD) + 2)
            seconds = time.process_time() - started
            counts = list(map(count_words, summaries))
            scores = score_records(
                (Record(r.id, references=(s,)) for r, s in zip(chosen, summaries, strict=True)), chosen
            )
            shares = fmean(count > words for count in counts), fmean(map(ends_sentence, summaries))
            figures = (f"{figure:.1f}" for figure in (scores.rouge1, scores.rouge2, seconds))
            rows.append([control, str(words), f"{fmean(counts):.1f}", *(f"{share:.0%}" for share in shares), *figures])
            if options.summaries:
                with options.summaries.open("a") as file:
                    print(json.dumps({"control": control, "budget": words, "summaries": summaries}), file=file)
    print(aligned(rows))


if __name__ == "__main__":
    main()
