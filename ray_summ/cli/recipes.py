"""The commands that take a recipe."""

from typing import Annotated, Any

from typer import Argument, Option

from ray_summ.cli.shared import Address

RecipeWords = Annotated[
    list[str] | None,
    Argument(metavar="[RECIPE] [KEY=VALUE]...", help="A recipe's name or file, then overrides."),
]
Output = Annotated[str | None, Option(help="The folder for the results. output=DIR says the same.")]


def prepare(words: RecipeWords = None, output: Output = None, address: Address = None) -> None:
    """Tokenize a recipe's corpus into Parquet shards, on Ray."""
    from ray_summ.stages.prepare import prepare

    for split in prepare(**_recipe_arguments(words, output), address=address).values():
        print(split.folder)


def train(words: RecipeWords = None, output: Output = None, address: Address = None) -> None:
    """Prepare, train, summarize the test split and score it, on Ray."""
    from ray_summ.reports.run_report import describe_run
    from ray_summ.stages.train import train

    run = train(**_recipe_arguments(words, output), address=address)
    print(describe_run(run.metrics, run.samples), f"The model is in {run.model}", sep="\n")


def sweep(words: RecipeWords = None, output: Output = None, address: Address = None) -> None:
    """Train a recipe's variants on Ray Tune and compare them. By default, the speaker placements."""
    from ray_summ.reports.sweep_report import describe_sweep
    from ray_summ.stages.sweep import sweep

    done = sweep(**_recipe_arguments(words, output), address=address)
    print(describe_sweep(done.results), f"The report is {done.report}", f"The model is in {done.model}", sep="\n")


def _recipe_arguments(words: list[str] | None, output: str | None) -> dict[str, Any]:
    words = list(words or ())
    arguments: dict[str, Any] = {"recipe": words.pop(0)} if words and "=" not in words[0] else {}
    # `ray job submit` passes key=value through, but takes --output for itself.
    outputs = [word.removeprefix("output=") for word in words if word.startswith("output=")]
    overrides = [word for word in words if not word.startswith("output=")]
    return arguments | {"overrides": overrides, "output": output or next(reversed(outputs), None)}
