"""The reports' templates, in which every value is text."""

from typing import Any

from jinja2 import Environment, PackageLoader


def render(template: str, **values: Any) -> str:
    return Environment(loader=PackageLoader("ray_summ.reports"), autoescape=True).get_template(template).render(values)
