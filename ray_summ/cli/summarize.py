"""ray-summ summarize"""

import re
import sys
from collections.abc import Iterator
from typing import Annotated

from typer import Argument, Option

from ray_summ.cli.shared import (
    Json,
    MaxWords,
    Model,
    Preset,
    Query,
    Selector,
    Sentences,
    Speaker,
    Words,
    log,
    print_json,
)
from ray_summ.decoding.presets import DEFAULT_PRESET
from ray_summ.errors import UserError
from ray_summ.models import DEFAULT_MODEL
from ray_summ.records import Record, Summary

SPANS_SHOWN = 20
NOTICES = {
    "cut": "no whole sentence fits, so the summary ends at a word.",
    "no_match": "nothing in the text matches the query or the speaker, so there is no summary.",
}
_TERMINAL_CODE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def summarize(
    files: Annotated[
        list[str] | None, Argument(metavar="[FILE]...", help="Text files, or - for standard input.")
    ] = None,
    model: Model = DEFAULT_MODEL,
    preset: Preset = DEFAULT_PRESET,
    selector: Selector = None,
    query: Query = None,
    speaker: Speaker = None,
    words: Words = None,
    max_words: MaxWords = None,
    sentences: Sentences = None,
    evidence: Annotated[bool, Option("--evidence", help="Show the source spans that it rests on.")] = False,
    as_json: Json = False,
) -> None:
    """Summarize text files, without Ray."""
    from ray_summ.controls import Controls
    from ray_summ.corpora import decode_text
    from ray_summ.corpora.single import read_document
    from ray_summ.summarizer import Summarizer

    controls = Controls(query, words, max_words, sentences, speaker)  # checks them before the model loads
    if not files and sys.stdin.isatty():
        raise UserError("There is nothing to summarize: name a file, or pipe text in.")
    names = files or ["-"]
    records = [Record(n, decode_text(sys.stdin.buffer.read())) if n == "-" else read_document(n) for n in names]
    summarizer = Summarizer.load(model, preset=preset, selector=selector)
    summarizer.check(controls)
    truncates = preset == "exact" and controls == Controls()
    failed = False
    for name, record, summary in zip(
        names, records, summarizer.summarize_each((r, controls) for r in records), strict=True
    ):
        if as_json:
            print_json(summary.to_row(name))
        elif summary.text:
            shown = "\n".join([summary.text, *(_evidence_lines(record, summary) if evidence else ())])
            shown = _TERMINAL_CODE.sub("", shown)
            print(f"==> {name} <==\n{shown}\n" if len(names) > 1 else shown, flush=True)
        source = "standard input" if name == "-" else name
        if summary.error:
            log.error(f"{source}: {summary.error}")
            failed = True
        elif summary.finish_reason in NOTICES:
            log.warning(f"{source}: {NOTICES[summary.finish_reason]}")
        if truncates and 0 < summary.read_fraction < 1:
            log.warning(f"{source}: only the first {int(100 * summary.read_fraction)}% fits the model's window.")
    if failed:
        raise SystemExit(2)


def _evidence_lines(record: Record, summary: Summary) -> Iterator[str]:
    from ray_summ.text.documents import make_document
    from ray_summ.text.passages import iter_passages

    document = make_document(record)
    strongest = sorted(summary.evidence, key=lambda span: -span.weight)[:SPANS_SHOWN]
    for span in sorted(strongest, key=lambda span: span.start):
        label = " ".join(filter(None, (span.time and f"[{span.time}]", span.speaker and f"{span.speaker}:")))
        said = " ".join(document.text[span.start : span.end].split())
        if document.has_markup:
            said = next(passage.text for passage in iter_passages(document) if passage.end > span.start)
        yield f"  {span.weight:.2f}  {said if said.startswith(label) else f'{label} {said}'}"
