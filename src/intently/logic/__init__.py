"""Rule books, circuits, inference and explanation. Nothing here knows about roads."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from intently.logic.book import RuleBook, load_rules
    from intently.logic.evidence import Evidence
    from intently.logic.parse import RuleText
    from intently.logic.results import Beliefs, Gradient, Story
    from intently.logic.stream import Step, Stream

# Names load on first use, so that the grounder's process imports no numerical library.
_HOMES = {
    "Beliefs": "results",
    "Evidence": "evidence",
    "Gradient": "results",
    "RuleBook": "book",
    "RuleText": "parse",
    "Step": "stream",
    "Story": "results",
    "Stream": "stream",
    "load_rules": "book",
}

__all__ = [
    "Beliefs",
    "Evidence",
    "Gradient",
    "RuleBook",
    "RuleText",
    "Step",
    "Story",
    "Stream",
    "load_rules",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
