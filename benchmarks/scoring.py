"""ray-summ's ROUGE beside rouge-score's on the same rows, with a check that the numbers are the same."""

import statistics
import time
from argparse import Namespace
from collections.abc import Callable, Sequence

from processes import new_process
from rouge_score.rouge_scorer import RougeScorer
from table import Row, Section

from ray_summ.corpora import Corpus
from ray_summ.evaluation import baseline_predictions
from ray_summ.metrics.rouge import ROUGE_TYPES, rouge, sentence_lines

Pair = tuple[str, Sequence[str]]
Scores = list[list[tuple[float, ...]]]


def in_lines(text: str) -> str:
    return "\n".join(sentence_lines(text))


def score_with_ray_summ(rows: Sequence[Pair]) -> Scores:
    return [list(map(tuple, rouge(prediction, references))) for prediction, references in rows]


def score_with_rouge_score(rows: Sequence[Pair]) -> Scores:
    scorer = RougeScorer(ROUGE_TYPES, use_stemmer=True)
    return [list(map(tuple, scorer.score_multi(references, prediction).values())) for prediction, references in rows]


def timed(score: Callable[[Sequence[Pair]], Scores], rows: Sequence[Pair]) -> tuple[float, Scores]:
    start = time.process_time()
    scores = score(rows)
    return time.process_time() - start, scores


def section(options: Namespace) -> Section:
    records = [record for record in Corpus.open(options.articles, need_references=True).records() if record.references]
    predicted = baseline_predictions("lead-3", records)
    rows = [(own.references[0], record.references) for own, record in zip(predicted, records, strict=True)]
    # rouge-score needs sentences on lines, and gets them free. ray-summ finds them on the clock.
    rows_in_lines = [(in_lines(prediction), list(map(in_lines, texts))) for prediction, texts in rows]
    systems = {"ray-summ": (score_with_ray_summ, rows), "rouge-score": (score_with_rouge_score, rows_in_lines)}

    seconds: dict[str, list[float]] = {name: [] for name in systems}
    scores = {}
    for _ in range(options.rounds):
        for name, work in systems.items():
            with new_process() as process:  # so that every round starts with empty caches
                elapsed, scores[name] = process.submit(timed, *work).result()
            seconds[name].append(elapsed)

    if scores["ray-summ"] != scores["rouge-score"]:
        raise SystemExit("The two give different scores.")
    rates = {name: len(rows) / statistics.median(times) for name, times in seconds.items()}
    both = [Row(name, rate, rate / rates["rouge-score"]) for name, rate in rates.items()]
    return f"Scoring on one core: `lead-3` of {len(rows):,} articles", both
