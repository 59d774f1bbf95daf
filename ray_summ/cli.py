"""Arguments in, results out. Each command imports what it needs when it runs, so that --help is quick."""

import json
import logging
import sys
from dataclasses import asdict
from typing import Annotated, Any

import typer
from typer import Argument, Option

from ray_summ.decoding.presets import DEFAULT_PRESET, PRESETS
from ray_summ.errors import UserError
from ray_summ.models import DEFAULT_MODEL

app = typer.Typer(
    help="Summaries steered by query, length and speaker, trained and run at corpus scale on Ray.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
log = logging.getLogger("ray_summ")

Model = Annotated[str, Option(help="A hub name, a trained model's folder, lead-3 or longest-3.")]
Preset = Annotated[str, Option(help=" or ".join(PRESETS) + ".")]
Selector = Annotated[str | None, Option(help="A trained selector's folder, in place of a pointer-generator's own.")]
Query = Annotated[str | None, Option(help="A question for the summary to answer.")]
Words = Annotated[int | None, Option(help="Aim at this many words, and never exceed them.")]
MaxWords = Annotated[int | None, Option(help="Write at most this many words.")]
Sentences = Annotated[int | None, Option(help="Write this many sentences.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object a line.")]
Limit = Annotated[int | None, Option(help="Take only the first rows.")]
TextColumn = Annotated[str | None, Option(help="The column of documents, if it has no usual name.")]
IdColumn = Annotated[str | None, Option(help="The column of ids, if it has no usual name.")]
Address = Annotated[str | None, Option(help="The Ray cluster to join, or 'local' to start one.")]
RecipeWords = Annotated[
    list[str] | None,
    Argument(metavar="[RECIPE] [KEY=VALUE]...", help="A recipe's name or file (quickstart if none), then overrides."),
]
Output = Annotated[str | None, Option(help="The folder for the results. output=DIR says the same.")]


@app.command()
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
            _print_json(summary.to_row(name))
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


@app.command()
def batch(
    input: Annotated[str, Argument(help="A file, folder, glob, cloud URI or hub dataset.")],
    output: Annotated[str, Option(help="The folder for the part files.")],
    model: Model = DEFAULT_MODEL,
    preset: Preset = DEFAULT_PRESET,
    selector: Selector = None,
    query: Query = None,
    words: Words = None,
    max_words: MaxWords = None,
    sentences: Sentences = None,
    format: Annotated[str, Option(help="parquet, jsonl or csv.")] = "parquet",
    evidence: Annotated[bool, Option("--evidence", help="Add the source spans that each summary rests on.")] = False,
    limit: Limit = None,
    text_column: TextColumn = None,
    id_column: IdColumn = None,
    query_column: Annotated[str | None, Option(help="A column with each row's query.")] = None,
    words_column: Annotated[str | None, Option(help="A column with each row's --words.")] = None,
    workers: Annotated[int | None, Option(help="By default, one for each GPU, or else for each CPU.")] = None,
    gpus: Annotated[int | None, Option(help="GPUs for the whole job. By default, all.")] = None,
    address: Address = None,
) -> None:
    """Summarize a corpus on Ray."""
    arguments = dict(locals())
    from ray_summ.stages.batch import batch

    print(batch(**arguments).output)


@app.command()
def evaluate(
    predictions: Annotated[list[str], Argument(help="Files, batch output folders, lead-3 or longest-3.")],
    references: Annotated[str, Option(help="The corpus with the reference summaries.")],
    reference_column: Annotated[list[str] | None, Option(help="A column of references. May be repeated.")] = None,
    id_column: IdColumn = None,
    text_column: TextColumn = None,
    limit: Limit = None,
    as_json: Json = False,
) -> None:
    """Score summaries with ROUGE."""
    from ray_summ.evaluation import evaluate
    from ray_summ.reports.score_table import aligned, difference_rows, score_rows

    columns: dict[str, Any] = {"id_column": id_column, "text_column": text_column}
    found = {
        name: evaluate(name, references, reference_columns=reference_column or (), limit=limit, **columns)
        for name in predictions
    }
    first, *others = found
    differences = {name: found[name].compare(found[first]) for name in others}
    if as_json:
        for name, scores in found.items():
            paired = {key: asdict(difference) for key, difference in differences.get(name, {}).items()}
            _print_json({"predictions": name, **scores.to_dict()} | ({"minus_first": paired} if paired else {}))
        return
    print(aligned(score_rows({name: scores.to_dict() for name, scores in found.items()})))
    if others:
        print("", aligned(difference_rows(first, differences)), "", sep="\n")
    print(found[first].signature)


@app.command()
def prepare(words: RecipeWords = None, output: Output = None, address: Address = None) -> None:
    """Tokenize a recipe's corpus into Parquet shards, on Ray."""
    from ray_summ.stages.prepare import prepare

    for split in prepare(**_recipe_arguments(words, output), address=address).values():
        print(split.folder)


@app.command()
def train(words: RecipeWords = None, output: Output = None, address: Address = None) -> None:
    """Prepare, train, summarize the test split and score it, on Ray."""
    from ray_summ.reports.run_report import describe_run
    from ray_summ.stages.train import train

    run = train(**_recipe_arguments(words, output), address=address)
    print(describe_run(run.metrics, run.samples), f"The model is in {run.model}", sep="\n")


def _recipe_arguments(words: list[str] | None, output: str | None) -> dict[str, Any]:
    words = list(words or ())
    arguments: dict[str, Any] = {"recipe": words.pop(0)} if words and "=" not in words[0] else {}
    # `ray job submit` passes key=value through, but takes --output for itself.
    outputs = [word.removeprefix("output=") for word in words if word.startswith("output=")]
    overrides = [word for word in words if not word.startswith("output=")]
    return arguments | {"overrides": overrides, "output": output or next(reversed(outputs), None)}


def _print_json(value: dict[str, Any]) -> None:
    print(json.dumps(value, ensure_ascii=False), flush=True)


def main(arguments: list[str] | None = None) -> None:
    handler = logging.StreamHandler()
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="ray-summ")
    except UserError as error:
        log.error(f"ray-summ: {error}")
        raise SystemExit(2) from None
