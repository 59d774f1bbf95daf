"""The table that speed.py prints."""

from typing import NamedTuple

from ray_summ.evaluation import Evaluation

HEADER = "| system | a second | ratio | peak GB | ROUGE-1 / 2 / Lsum |\n|---|---|---|---|---|"


class Row(NamedTuple):
    system: str
    rate: float
    ratio: float
    gigabytes: float | None = None
    scores: Evaluation | None = None

    def __str__(self) -> str:
        rate = f"{self.rate:,.0f}" if self.rate >= 100 else f"{self.rate:#.3g}"
        memory, scores = f"{self.gigabytes:.1f}" if self.gigabytes else "", self.scores
        rouge = f"{scores.rouge1:.1f} / {scores.rouge2:.1f} / {scores.rougeLsum:.1f}" if scores else ""
        return f"| {self.system} | {rate} | {self.ratio:.2f}× | {memory} | {rouge} |"


Section = tuple[str, list[Row]]  # a title, and its rows
