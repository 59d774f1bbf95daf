"""The README.md of a trained model, as a hub shows it."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import yaml

from ray_summ.models.folders import is_path, stated_licence
from ray_summ.reports.score_table import HEADINGS
from ray_summ.training.recipe import Recipe, TransformerRecipe

KNOWN_LICENCES = {
    "knkarthick/samsum": "CC BY-NC-ND 4.0, for non-commercial research",
    "microsoft/ms_marco": "for non-commercial research only",
    "sample": "ray-summ's own model-written sample",
}
UNSTATED = "not stated"


def model_card(recipe: Recipe, metrics: Mapping[str, Any]) -> str:
    base = recipe.model.base if isinstance(recipe, TransformerRecipe) else None
    is_on_hub = base is not None and "/" in base and not is_path(base)
    base_licence = stated_licence(base) if base and (is_on_hub or is_path(base)) else None
    data_licence = recipe.data.licence or KNOWN_LICENCES.get(recipe.data.train.partition(":")[0], UNSTATED)
    # The terms of the base and of the data both bear on it, so only its owner can name a licence.
    header = {"library_name": "ray-summ", "pipeline_tag": "summarization", "license": "other"}
    rows = "all rows" if recipe.data.limit is None else f"the first {recipe.data.limit:,} rows"
    lines = [
        f"---\n{yaml.safe_dump(header | ({'base_model': base} if is_on_hub else {}))}---",
        "# A summarizer trained with ray-summ",
        "```python\nfrom ray_summ import Summarizer\n\n"
        'Summarizer.load("this model\'s folder or hub name").summarize(text, words=30)\n```',
        "Plain transformers cannot load it, since it would leave out what ray-summ adds.",
        "| | what | licence |\n|---|---|---|\n"
        f"| base | {_public(base) if base else 'none'} | {base_licence or UNSTATED} |\n"
        f"| data | {_public(recipe.data.train)}, {rows} | {data_licence} |",
        "Use the model within the terms of both.",
    ]
    if "rouge1" in metrics:
        cells = ["{:.2f} [{:.1f}, {:.1f}]".format(metrics[key], *metrics["intervals"][key]) for key in HEADINGS]
        lines += [
            f"## Scores\n\nMean F1 with its 95% interval, on {metrics['count']:,} rows of {_public(metrics['test'])}.",
            f"| {' | '.join(HEADINGS.values())} |\n{'|---' * len(cells)}|\n| {' | '.join(cells)} |",
            f"`{metrics['signature']}`",
        ]
    return "\n\n".join(lines) + "\n"


def _public(location: str) -> str:
    """The card is for others, who have no use for the folders of the machine that trained it."""
    name = PurePath(location.partition("?")[0]).name if is_path(location) else location
    return f"`{name.replace('`', '').replace('|', ' ')}`"
