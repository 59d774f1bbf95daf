"""Queries in English that name no subject. No one passage answers them, and every text does."""

import re

from ray_summ.text.terms import STOP_WORDS

_SUMMARY = frozenset(
    """summarize summarise summary tl dr tldr gist overview recap highlights takeaways takeaway main points happened
    happens discussed""".split()  # noqa: SIM905
)
_GENERAL = _SUMMARY.union(
    """give tell write list please short brief briefly quick key important point idea ideas topic topics whole overall
    general happen discuss discussion talk talked talking decide decided decision decisions conclusion conclusions agree
    agreed plan plans problem problems issue issues action items next steps outcome result results want wants text
    document article story meeting chat conversation call transcript people""".split()  # noqa: SIM905
)
_ASKS_FOR_A_FACT = frozenset(("who", "whom", "when", "where", "why", "how", "which"))


def is_general(query: str) -> bool:
    """Such as "What is the plan?". It steers if a passage matches it, and otherwise gets a plain summary."""
    words = _words(query)
    return words - STOP_WORDS <= _GENERAL and words.isdisjoint(_ASKS_FOR_A_FACT)


def asks_for_a_summary(query: str) -> bool:
    """Such as "What are the main points?". It never steers."""
    words = _words(query)
    return is_general(query) and (not words.isdisjoint(_SUMMARY) or words <= STOP_WORDS)


def _words(query: str) -> set[str]:
    return set(re.findall(r"\w+", query.casefold()))
