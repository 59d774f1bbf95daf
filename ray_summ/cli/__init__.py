"""Arguments in, results out. Each command imports what it needs when it runs, so that --help is quick."""

import logging

import typer

from ray_summ.cli import batch, evaluate, recipes, review, serve, summarize
from ray_summ.cli.shared import log
from ray_summ.errors import JobError, UserError

app = typer.Typer(
    help="Summaries steered by query, length and speaker, trained and run at corpus scale on Ray.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (summarize.summarize, batch.batch, evaluate.evaluate, recipes.prepare, recipes.train, recipes.sweep):
    app.command()(command)
app.command()(serve.serve)
app.add_typer(review.app, name="review")


def main(arguments: list[str] | None = None) -> None:
    handler = logging.StreamHandler()
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="ray-summ")
    except UserError as error:
        log.error(f"ray-summ: {error}")
        raise SystemExit(1 if isinstance(error, JobError) else 2) from None
