"""ray-summ review"""

from typing import Annotated

from typer import Argument, Option, Typer

from ray_summ.cli.shared import IdColumn, Json, TextColumn, print_json

app = Typer(help="Have people compare two systems' summaries, blind.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def export(
    first: Annotated[str, Argument(help="One system's summaries: a file, batch output, a run or a trial.")],
    second: Annotated[str, Argument(help="The other's.")],
    corpus: Annotated[str, Option(help="The documents that they summarize.")],
    output: Annotated[str, Option(help="A new folder for the sheets and the key.")],
    raters: Annotated[int, Option(min=1, max=1000)] = 5,
    preference_items: Annotated[int, Option(min=0, help="Documents in the preference study.")] = 100,
    error_items: Annotated[int, Option(min=0, help="Summaries of each system in the who-did-what study.")] = 50,
    max_jaccard: Annotated[float, Option(min=0, max=1, help="Pairs more alike are not worth comparing.")] = 0.8,
    max_source_words: Annotated[int, Option(min=1, help="380 are about the paper's 512 tokens.")] = 380,
    seed: Annotated[int, Option(min=0)] = 0,
    id_column: IdColumn = None,
    text_column: TextColumn = None,
) -> None:
    """Write each rater's shuffled sheets, and a separate key."""
    arguments = dict(locals())
    from ray_summ.review.export import export

    sheets, key = export(**arguments)
    print(f"Give each rater their own files from {sheets}", f"Keep {key} from them.", sep="\n")


@app.command()
def tally(
    sheets: Annotated[list[str], Argument(help="The filled sheets, or folders of them.")],
    key: Annotated[str, Option(help="The key.json that export wrote.")],
    as_json: Json = False,
) -> None:
    """Count majorities, agreement and a sign test."""
    from ray_summ.review.tally import describe_tally, tally

    found = tally(sheets, key)
    if as_json:
        print_json(found)
    else:
        print(describe_tally(found))
