"""The process in which books are ground: a JSON request per line in, a reply per line out.

clingo cannot be interrupted while it grounds. A process of its own can be ended when it passes
its limits of time and memory, and cannot take the caller down with it.
"""

import json
import os
import re
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from intently.errors import InputError, did_you_mean
from intently.logic.dependencies import forbidden_cycle
from intently.logic.grounding.assemble import Assembly
from intently.logic.grounding.calls import Progress
from intently.logic.grounding.declarations import build_program
from intently.logic.grounding.instantiate import explosion, instantiate
from intently.logic.grounding.rewrite import words
from intently.logic.grounding.statements import Statement, parse_statements
from intently.logic.parse import RuleText
from intently.logic.program_json import dump_program

MAX_MEMORY_BYTES = 1_500_000_000

_REAL = re.compile(r"-?([0-9]*\.[0-9]+([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)")


def serve() -> None:
    if sys.platform == "linux":  # Elsewhere, the limit of time bounds the memory.
        import resource

        allowed = resource.getrlimit(resource.RLIMIT_AS)[0]
        if not 0 <= allowed < MAX_MEMORY_BYTES:
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    for line in sys.stdin:
        request = json.loads(line)
        files = [RuleText(*file) for file in request["files"]]
        print(json.dumps(_guarded(files, request["constants"], request["seconds"])), flush=True)


def _guarded(
    files: Sequence[RuleText], constants: Mapping[str, str], seconds: float
) -> dict[str, Any]:
    progress, done, started = Progress(), threading.Event(), time.process_time()
    watchdog = threading.Thread(target=_watch, args=(progress, done, started, seconds))
    watchdog.start()
    try:
        reply = _ground(files, constants, progress)
    except InputError as error:
        reply = {"error": str(error)}
    except MemoryError:
        reply = {"memory": True}
    except RecursionError:
        reply = {"error": str(explosion(progress.statement, "nests its terms too deeply"))}
    finally:
        done.set()
        watchdog.join()
    if "memory" in reply:  # Worded only now, when the failed work has let go of its memory.
        limit = f"needs more than {MAX_MEMORY_BYTES / 1e9:g} GB"
        reply = {"error": str(explosion(progress.statement, limit))}
    spent_s = time.process_time() - started
    # clingo never frees a term, so a process that did heavy work is not kept.
    return reply | {"seconds": spent_s, "retire": spent_s > 0.5}


def _watch(progress: Progress, done: threading.Event, started: float, seconds: float) -> None:
    samples: Counter[Statement | None] = Counter()
    while not done.wait(0.05):
        samples[progress.statement] += 1
        if time.process_time() - started > seconds:
            error = explosion(samples.most_common(1)[0][0], f"takes more than {seconds:.3g} s")
            print(json.dumps({"error": str(error), "retire": True}), flush=True)
            os._exit(0)


def _ground(
    files: Sequence[RuleText], constants: Mapping[str, str], progress: Progress
) -> dict[str, Any]:
    statements = [statement for file in files for statement in parse_statements(file)]
    statements += list(_overrides(constants, statements))
    instances = instantiate(statements, progress)
    program = build_program(Assembly(statements, instances))
    if cycle := forbidden_cycle(program):
        raise next(s for s in statements if s.source is cycle.source).error(cycle.message)
    return {"program": dump_program(program), "warnings": instances.warnings}


def _overrides(constants: Mapping[str, str], book: Sequence[Statement]) -> Iterator[Statement]:
    used = {word for each in book for word in words(each.source.text)} if constants else set()
    for name, value in constants.items():
        if name not in used:
            raise InputError(f"The rule book has no constant {name!r}.{did_you_mean(name, used)}")
        term = f'"{value}"' if _REAL.fullmatch(value) else value
        definition = RuleText(f"#const {name} = {term}. [override]", f"<constant {name}>")
        first, *others = parse_statements(definition)
        if others:
            raise others[0].error("The value of a constant is one term.")
        yield first


if __name__ == "__main__":
    serve()
