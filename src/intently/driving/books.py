"""The rule books in force: those shipped, with the user's in place of them or on top."""

import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from os import PathLike
from pathlib import Path

from intently.errors import InputError
from intently.files import staged_folder
from intently.logic import RuleBook, load_rules

SHIPPED = Path(__file__).parent / "rules"
_FILES = {path.stem: path for path in sorted(SHIPPED.rglob("*.lp"))}

# A user's book that concludes one of these takes the place of the shipped book that does.
_CONCLUDES = {"activity": "activity", "maneuver": "maneuver", "phase": "phase"}


@dataclass(frozen=True, eq=False)
class Books:
    replaced: Mapping[str, RuleBook] = field(default_factory=dict)  # By the shipped book's name.
    added: Mapping[str, RuleBook] = field(default_factory=dict)
    _loaded: dict[str, RuleBook] = field(default_factory=dict)

    def __getitem__(self, name: str) -> RuleBook:
        if name not in self._loaded:
            own = self.replaced.get(name) or self.added.get(name)
            self._loaded[name] = own or load_rules(_FILES[name])
        return self._loaded[name]

    def dropped(self, name: str) -> set[str]:
        """The atoms that a shipped book shows and its replacement does not. They never hold."""
        if name not in self.replaced:
            return set()
        return set(load_rules(_FILES[name]).shown) - set(self.replaced[name].shown)


def load_books(paths: Iterable[Path] = ()) -> Books:
    """`paths` are rule files or folders of them. Mistakes in them are reported here, up front."""
    replaced: dict[str, RuleBook] = {}
    added: dict[str, RuleBook] = {}
    for file in (file for path in paths for file in _rule_files(path)):
        book = load_rules(file)
        shown = {predicate_of(atom) for atom in book.shown if atom not in book.inputs}
        concluded = [name for predicate, name in _CONCLUDES.items() if predicate in shown]
        concluded += [name for name in _FILES if f"violation({name})" in book.shown]
        name = file.stem if file.stem in _FILES else next(iter(concluded), file.stem)
        if name in replaced or name in added:
            raise InputError(f"{file} is a second rule book for {name!r}. Give only one.")
        if not shown and name not in _FILES:
            raise InputError(
                f"{file} shows no conclusion, so it would change nothing. To constrain a shipped "
                "book, copy it with `intently rules` and edit the copy."
            )
        (replaced if name in _FILES else added)[name] = book
    return Books(replaced, added)


def copy_rules(folder: str | PathLike[str]) -> list[Path]:
    """Copy the shipped rule books into `folder`, to edit and then give as `rules`."""
    books = list(_FILES.values())
    copies = [Path(folder, book.name) for book in books]
    if taken := next((copy for copy in copies if copy.exists()), None):
        raise InputError(f"{taken} is there already. Choose an empty folder.")
    with staged_folder(Path(folder)) as scratch:
        for book in books:
            shutil.copyfile(book, scratch / book.name)
    return copies


@cache
def predicate_of(atom: str) -> str:
    return atom.partition("(")[0]


@cache
def argument_of(atom: str) -> str:
    return atom.partition("(")[2][:-1]


def _rule_files(path: Path) -> list[Path]:
    files = sorted(path.glob("*.lp")) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} holds no rule books. Give a .lp file or a folder of them.")
    return files
