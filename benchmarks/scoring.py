"""Times ray-summ's ROUGE beside rouge-score's on the same rows, and checks that the numbers are the same.

python benchmarks/scoring.py PREDICTIONS REFERENCES [--limit N] [--rounds N]
"""

import argparse
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor

from rouge_score.rouge_scorer import RougeScorer

from ray_summ.corpora import Corpus
from ray_summ.evaluation import baseline_predictions
from ray_summ.metrics.rouge import ROUGE_TYPES, rouge, sentence_lines
from ray_summ.models.baselines import BASELINES
from ray_summ.records import Record

Row = tuple[str, Sequence[str]]
Scores = list[list[tuple[float, ...]]]


def read_rows(predictions: str, references: str, limit: int | None) -> list[Row]:
    def read(location: str, limit: int | None) -> list[Record]:
        return list(Corpus.open(location, need_references=True, need_text=False, split="test").records(limit))

    expected = [record for record in read(references, limit) if record.references]
    predicted = baseline_predictions(predictions, expected) if predictions in BASELINES else read(predictions, None)
    summaries = {str(record.id): record.references[0] for record in predicted if record.references}
    return [(summaries[str(record.id)], record.references) for record in expected if str(record.id) in summaries]


def in_lines(text: str) -> str:
    return "\n".join(sentence_lines(text))


def score_with_ray_summ(rows: Sequence[Row]) -> Scores:
    return [list(map(tuple, rouge(prediction, references))) for prediction, references in rows]


def score_with_rouge_score(rows: Sequence[Row]) -> Scores:
    scorer = RougeScorer(ROUGE_TYPES, use_stemmer=True)
    return [list(map(tuple, scorer.score_multi(references, prediction).values())) for prediction, references in rows]


def timed(score: Callable[[Sequence[Row]], Scores], rows: Sequence[Row]) -> tuple[float, Scores]:
    start = time.process_time()
    scores = score(rows)
    return time.process_time() - start, scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("predictions", help="a file, a batch job's folder or a baseline's name")
    parser.add_argument("references")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    rows = read_rows(arguments.predictions, arguments.references, arguments.limit)
    if not rows:
        parser.error("the predictions and the references share no id")
    # rouge-score needs sentences on lines, and gets them free. ray-summ finds them on the clock.
    rows_in_lines = [(in_lines(prediction), list(map(in_lines, texts))) for prediction, texts in rows]
    systems = {"ray-summ": (score_with_ray_summ, rows), "rouge-score": (score_with_rouge_score, rows_in_lines)}

    seconds: dict[str, list[float]] = {name: [] for name in systems}
    scores = {}
    for _ in range(arguments.rounds):
        for name, work in systems.items():
            with ProcessPoolExecutor(1) as process:  # a new process, so that every round starts with empty caches
                elapsed, scores[name] = process.submit(timed, *work).result()
            seconds[name].append(elapsed)

    medians = {name: statistics.median(times) for name, times in seconds.items()}
    for name, median in medians.items():
        print(f"{name:12} {median:7.3f} CPU seconds {len(rows) / median:8.0f} rows a second")
    differing = sum(ours != theirs for ours, theirs in zip(*scores.values(), strict=True))
    print(f"{medians['rouge-score'] / medians['ray-summ']:.1f}x as fast; {differing} of {len(rows)} rows differ")


if __name__ == "__main__":
    main()
