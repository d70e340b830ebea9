"""Ground programs and circuits on disk, keyed by content. Losing one costs only time."""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from intently.errors import InputError
from intently.files import staged_file
from intently.logic.circuit import Circuit, Compiled, Derivation, Table

FORMAT_VERSION = 1
MAX_FILES = 2000
MAX_BYTES = 500_000_000
_ARRAY_TYPES = {np.dtype(kind).name: kind for kind in (np.bool_, np.uint32, np.int64, np.float64)}


def cache_folder() -> Path:
    if chosen := os.environ.get("INTENTLY_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "intently"


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def cached(key: Any, make: Callable[[], Any]) -> Any:
    """The JSON data stored under `key`; if there is none that is intact, `make` it and store it."""
    name = digest(FORMAT_VERSION, _code_digest(), key)
    with suppress(OSError, RuntimeError):  # RuntimeError: no home folder.
        if text := _read(cache_folder() / f"{name}.json"):
            return json.loads(text)
    text = json.dumps(make(), separators=(",", ":")).encode()
    with suppress(OSError, RuntimeError, InputError):
        cache_folder().mkdir(0o700, parents=True, exist_ok=True)  # Entries quote the user's rules.
        with staged_file(cache_folder() / f"{name}.json") as file:
            file.write_bytes(_checksum(name, text) + b"\n" + text)
        _prune()
    return json.loads(text)


def dump_compiled(compiled: Compiled) -> dict[str, Any]:
    return {
        "derivation": _dump(compiled.derivation),
        "circuit": _dump(compiled.circuit),
        "tables": [_dump(table) for table in compiled.tables],
    } | {field.name: list(getattr(compiled, field.name).items()) for field in fields(Compiled)[3:]}


def load_compiled(data: dict[str, Any]) -> Compiled:
    return Compiled(
        Derivation(*_load(data["derivation"])),
        Circuit(*_load(data["circuit"])),
        tuple(Table(*_load(table)) for table in data["tables"]),
        *(dict(data[field.name]) for field in fields(Compiled)[3:]),
    )


def _dump(record: tuple) -> list[Any]:
    return [
        [each.dtype.name, each.shape, each.ravel().tolist()]
        if isinstance(each, np.ndarray)
        else each
        for each in record
    ]


def _load(record: list[Any]) -> list[Any]:
    return [
        np.array(each[2], _ARRAY_TYPES[each[0]]).reshape(each[1])
        if isinstance(each, list)
        else each
        for each in record
    ]


def _read(entry: Path) -> bytes | None:
    """The kernels trust a circuit's indices, so another user's entry is never read."""
    with entry.open("rb") as file:
        if hasattr(os, "geteuid") and os.fstat(file.fileno()).st_uid != os.geteuid():
            return None
        checksum, _, text = file.read().partition(b"\n")
    with suppress(OSError):
        os.utime(entry)  # Entries in use are the last to be pruned.
    return text if checksum == _checksum(entry.stem, text) else None


def _checksum(name: str, text: bytes) -> bytes:
    return hashlib.sha256(name.encode() + text).hexdigest().encode()


@cache
def _code_digest() -> str:
    """Entries written by any other version of the grounder or compiler are never read."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


def _prune() -> None:
    """Past either limit, keep the most recently used entries that fit in half of both."""
    found = {entry: entry.stat() for entry in cache_folder().glob("[0-9a-f]" * 64 + ".json")}
    if len(found) <= MAX_FILES and sum(each.st_size for each in found.values()) <= MAX_BYTES:
        return
    size = 0
    for count, entry in enumerate(sorted(found, key=lambda entry: -found[entry].st_mtime)):
        size += found[entry].st_size
        if count > MAX_FILES // 2 or size > MAX_BYTES // 2:
            entry.unlink(missing_ok=True)
