"""Queries in English that name no subject. No one passage answers them, and every text does."""

import re

from ray_summ.text.terms import STOP_WORDS

_SUMMARY = frozenset(
    """summarize summarise summary tl dr tldr gist overview recap highlights takeaways takeaway main points happened
    happens discussed""".split()  # noqa: SIM905
)
_REQUEST = _SUMMARY.union(
    """give tell write list please short brief briefly quick key important point idea ideas topic topics whole overall
    general happen discuss discussion talk talked talking text document article story meeting chat conversation call
    transcript""".split()  # noqa: SIM905
)
_GENERAL = _REQUEST.union(
    """decide decided decision decisions conclusion conclusions agree agreed plan plans problem problems issue issues
    action items next steps outcome result results want wants people""".split()  # noqa: SIM905
)
_ASKS_FOR_A_FACT = frozenset(("who", "whom", "when", "where", "why", "how", "which"))


def is_general(query: str) -> bool:
    """Such as "What is the plan?". It steers if a passage matches it, and otherwise gets a plain summary."""
    words = _words(query)
    return words - STOP_WORDS <= _GENERAL and words.isdisjoint(_ASKS_FOR_A_FACT) and not _has_name(query)


def asks_for_a_summary(query: str) -> bool:
    """Such as "What are the main points?". It never steers."""
    words = _words(query)
    is_request = words - STOP_WORDS <= _REQUEST and (not words.isdisjoint(_SUMMARY) or words <= STOP_WORDS)
    return is_request and is_general(query)


def _has_name(query: str) -> bool:
    """Such as Will or IT."""
    capitalised = re.findall(r"(?<=[a-z] )[A-Z]\w+", query)
    return any(word.casefold() in STOP_WORDS for word in capitalised)


def _words(query: str) -> set[str]:
    return set(re.findall(r"\w+", query.casefold()))
