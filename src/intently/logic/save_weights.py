"""Write fitted soft weights back into the text of their rule book."""

import re
from collections import defaultdict
from collections.abc import Sequence

from intently.logic.parse import STRING, RuleText, without_includes
from intently.logic.program import Source, Weight

_WEIGHT = re.compile(rf'&\s*weight\s*\((?:{STRING}|[^()"]|\([^()]*\))*\)')


def with_weights(
    files: Sequence[RuleText], written: Sequence[Weight], fitted: Sequence[Weight]
) -> RuleText:
    """One text that holds all the files, with comments and layout kept."""
    factors = defaultdict(list)
    for old, new in zip(written, fitted, strict=True):
        factors[old.source].append((old.factor, new.factor))
    texts = {file.name: file.text for file in files}
    for source in sorted(factors, key=lambda source: -source.line):  # Lines above stay in place.
        *above, rest = texts[source.file].split("\n", source.line - 1)
        rest = rest.replace(source.text, _reweighed(source, factors[source]), 1)
        texts[source.file] = "\n".join([*above, rest])
    parts = (without_includes(RuleText(text, name)).strip("\n") for name, text in texts.items())
    return RuleText("\n\n".join(parts) + "\n", "<fitted rules>")


def _reweighed(source: Source, pairs: list[tuple[float, float]]) -> str:
    """Where instances differ in weight, they keep it, and a copy of the rule scales them all."""
    old, new = max(pairs)
    if all(factor == old for factor, _ in pairs):
        return _WEIGHT.sub(f'&weight("{new:.9g}")', source.text, count=1)
    copy = _WEIGHT.sub(f'&weight("{new / old:.9g}")', source.text, count=1)
    return f"{source.text} {copy}"
