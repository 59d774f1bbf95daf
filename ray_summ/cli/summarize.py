"""ray-summ summarize"""

import sys
from typing import Annotated, Any

from typer import Argument

from ray_summ.cli.shared import (
    Json,
    MaxWords,
    Model,
    Preset,
    Query,
    Selector,
    Sentences,
    Words,
    log,
    print_json,
)
from ray_summ.decoding.presets import DEFAULT_PRESET
from ray_summ.errors import UserError
from ray_summ.models import DEFAULT_MODEL


def summarize(
    files: Annotated[
        list[str] | None, Argument(metavar="[FILE]...", help="Text files, or - for standard input.")
    ] = None,
    model: Model = DEFAULT_MODEL,
    preset: Preset = DEFAULT_PRESET,
    selector: Selector = None,
    query: Query = None,
    words: Words = None,
    max_words: MaxWords = None,
    sentences: Sentences = None,
    as_json: Json = False,
) -> None:
    """Summarize text files, without Ray."""
    from ray_summ.controls import Controls
    from ray_summ.corpora import decode_text, read_text
    from ray_summ.summarizer import Summarizer

    controls: dict[str, Any] = {"query": query, "words": words, "max_words": max_words, "sentences": sentences}
    Controls(**controls)  # checks them before the model loads
    if not files and sys.stdin.isatty():
        raise UserError("There is nothing to summarize: name a file, or pipe text in.")
    names = files or ["-"]
    texts = [decode_text(sys.stdin.buffer.read()) if name == "-" else read_text(name) for name in names]
    summaries = Summarizer.load(model, preset=preset, selector=selector).summarize_many(texts, **controls)
    failed = False
    for name, summary in zip(names, summaries, strict=True):
        if as_json:
            print_json(summary.to_row(name))
        elif not summary.error:
            print(f"==> {name} <==\n{summary.text}\n" if len(names) > 1 else summary.text, flush=True)
        source = "standard input" if name == "-" else name
        if summary.error:
            log.error(f"{source}: {summary.error}")
            failed = True
        elif summary.read_fraction < 1:
            log.warning(f"{source}: only the first {int(100 * summary.read_fraction)}% fits the model's window.")
        if summary.finish_reason == "cut":
            log.warning(f"{source}: no whole sentence fits, so the summary ends at a word.")
    if failed:
        raise SystemExit(2)
