"""The limits past which a rule book is refused, and the rule to blame."""

import os
import time

from intently.errors import InputError
from intently.logic.program import Source

# For grounding and compiling together. It is the working thread's processor time, so that a busy
# machine or a busy program refuses no more than a quiet one.
MAX_SECONDS = 7.0
MAX_VARIABLES = 8_000  # In one component; the diagram's operations recurse this deep.
MAX_DIAGRAM_NODES = 1 << 21
MAX_STATES = 20_000  # In one component.
MAX_TERMS = 1_000_000

_SECONDS_VARIABLE = "INTENTLY_COMPILE_SECONDS"
_SPLIT = (
    "Tie fewer uncertain atoms together: declare what is known for certain #external, ask about "
    "fewer derived atoms, or split the book."
)
_FORGET = (
    "Remember less: use fewer primed atoms, persistent choices and time operators in rules that "
    "depend on each other, or declare what a time operator watches #external."
)


class Budget:
    def __init__(self, spent_s: float = 0.0) -> None:
        """`spent_s` went into the steps before, for which the user has waited too."""
        self.source = Source("<rules>", 1, "")  # The statement being worked on.
        self._seconds = allowed_seconds()
        self._deadline = time.thread_time() + self._seconds - spent_s
        self._calls = 0

    def charge(self, source: Source) -> None:
        """Call before any operation on the diagram that could be slow."""
        self.source = source
        if time.thread_time() > self._deadline:
            remedy = f"{_SPLIT} To wait longer, set {_SECONDS_VARIABLE}."
            raise _refusal(source, f"over {self._seconds:g} s to compile", remedy)

    def tick(self) -> None:
        """Call from any loop that could run long."""
        self._calls += 1
        if self._calls % 512 == 0:
            self.charge(self.source)

    def too_large(self, need: str) -> InputError:
        return _refusal(self.source, need, _SPLIT)

    def too_many_states(self, source: Source) -> InputError:
        return _refusal(source, f"over {MAX_STATES:,} states", _FORGET)


def allowed_seconds() -> float:
    text = os.environ.get(_SECONDS_VARIABLE) or MAX_SECONDS
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{_SECONDS_VARIABLE} is {text!r}. Set it to a number.") from None


def _refusal(source: Source, need: str, remedy: str) -> InputError:
    statement = " ".join(source.text.split())[:200]
    return InputError(
        f"{source.file}:{source.line}: With this rule the circuit needs {need}. {remedy}\n"
        f"    {statement}"
    )
