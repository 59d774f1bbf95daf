"""A model and a selector by name: found and checked, but not loaded."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from ray_summ.decoding.abilities import Abilities
from ray_summ.errors import UserError
from ray_summ.models import DEFAULT_SELECTOR, EXTRACT
from ray_summ.models.baselines import BASELINES
from ray_summ.models.folders import FoundModel, find_model

WITHOUT_WEIGHTS = (*BASELINES, EXTRACT)


@dataclass(frozen=True)
class ModelChoice:
    model: FoundModel | None  # None for those without weights
    selector: FoundModel | None
    abilities: Abilities


@contextmanager
def choose_model(model: str, selector: str | None, expects_queries: bool = False) -> Iterator[ModelChoice]:
    if model in BASELINES:
        if selector:
            raise UserError(f"{model} takes no selector: leave it out, or use the model {EXTRACT}.")
        yield ModelChoice(None, None, Abilities(takes_controls=False))
        return
    with ExitStack() as stack:
        found = None if model == EXTRACT else stack.enter_context(find_model(model))
        chosen = stack.enter_context(find_model(selector)) if selector else None
        abilities = Abilities.of(found, chosen)
        if expects_queries and not (selector or abilities.needs_query):
            stack.enter_context(find_model(DEFAULT_SELECTOR))
        yield ModelChoice(found, chosen, abilities)
