"""ray-summ evaluate"""

from dataclasses import asdict
from typing import Annotated, Any

from typer import Argument, Option

from ray_summ.cli.shared import IdColumn, Json, Limit, TextColumn, print_json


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
            print_json({"predictions": name, **scores.to_dict()} | ({"minus_first": paired} if paired else {}))
        return
    print(aligned(score_rows({name: scores.to_dict() for name, scores in found.items()})))
    if others:
        print("", aligned(difference_rows(first, differences)), "", sep="\n")
    print(found[first].signature)
