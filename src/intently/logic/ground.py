"""From rule text to a ground `Program`."""

import atexit
import json
import os
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any

from intently.errors import InputError
from intently.logic.compiler.budget import allowed_seconds
from intently.logic.parse import RuleText, read_book
from intently.logic.program import Program
from intently.logic.program_json import load_program

_GROUNDING_SHARE = (
    5 / 7
)  # Of the time allowed. A book that needs more has too little left to compile.
NO_CONSTANTS: Mapping[str, str] = MappingProxyType({})


@dataclass(frozen=True, slots=True, eq=False)
class Grounding:
    program: Program
    warnings: tuple[str, ...]  # Legal but suspect, such as an atom that no rule defines.
    spent_s: float  # Of processor time.


def ground_program(source: Path | RuleText, constants: Mapping[str, str] = NO_CONSTANTS) -> Program:
    """Ground a rule book or a DIMACS file; `constants` override its `#const` values."""
    return ground_book(source, constants).program


def ground_book(source: Path | RuleText, constants: Mapping[str, str] = NO_CONSTANTS) -> Grounding:
    files = read_book(source)
    reply = _GROUNDER.ask(
        {
            "files": [(file.text, file.name) for file in files],
            "constants": {name: str(value) for name, value in constants.items()},
            "seconds": allowed_seconds() * _GROUNDING_SHARE,
        }
    )
    if reply is None:
        raise InputError(
            f"{files[-1].name}: clingo stopped while grounding. Look for a term that nests "
            "thousands deep, or arithmetic at the edge of 32 bits."
        )
    if "error" in reply:
        raise InputError(reply["error"])
    return Grounding(load_program(reply["program"]), tuple(reply["warnings"]), reply["seconds"])


class _Grounder:
    """The child process that runs `grounder`. It is kept, so only the first book waits for it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._children: dict[int, subprocess.Popen] = {}  # By parent: a fork starts its own.
        atexit.register(self._stop)

    def ask(self, request: dict[str, Any]) -> dict[str, Any] | None:
        with self._lock:
            child, reply = self._child(), None
            assert child.stdin and child.stdout
            try:
                child.stdin.write(json.dumps(request).encode() + b"\n")
                child.stdin.flush()
                reply = json.loads(child.stdout.readline() or "null")
            finally:
                if reply is None or reply["retire"]:
                    self._stop()
            return reply

    def _child(self) -> subprocess.Popen:
        child = self._children.get(os.getpid())
        if child is None or child.poll() is not None:
            self._stop()
            child = self._children[os.getpid()] = subprocess.Popen(
                [sys.executable, "-P", "-m", "intently.logic.grounding.grounder"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                start_new_session=True,  # Ctrl-C is for the parent, which then ends the child.
            )
        return child

    def _stop(self) -> None:
        if child := self._children.pop(os.getpid(), None):
            with suppress(BrokenPipeError), child:
                child.kill()


_GROUNDER = _Grounder()
