"""Options that several commands take, and what they print with."""

import json
import logging
from typing import Annotated, Any

from typer import Option

from ray_summ.decoding.presets import PRESETS

log = logging.getLogger("ray_summ")

Model = Annotated[str, Option(help="A hub name, a trained model's folder, extract, lead-3 or longest-3.")]
Preset = Annotated[str, Option(help=", ".join(PRESETS) + ".")]
Selector = Annotated[str | None, Option(help="A reranker, a sentence embedder or a trained selector's folder.")]
Query = Annotated[str | None, Option(help="A question for the summary to answer.")]
Speaker = Annotated[str | None, Option(help="Summarize what this person said and agreed to.")]
Words = Annotated[int | None, Option(help="Aim at this many words, and never exceed them.")]
MaxWords = Annotated[int | None, Option(help="Write at most this many words.")]
Sentences = Annotated[int | None, Option(help="Write this many sentences.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object a line.")]
Limit = Annotated[int | None, Option(help="Take only the first rows.")]
TextColumn = Annotated[str | None, Option(help="The column of documents, if it has no usual name.")]
IdColumn = Annotated[str | None, Option(help="The column of ids, if it has no usual name.")]
Address = Annotated[str | None, Option(help="The Ray cluster to join, or 'local' to start one.")]


def print_json(value: dict[str, Any]) -> None:
    print(json.dumps(value, ensure_ascii=False), flush=True)
