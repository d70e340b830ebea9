"""Speeds as people write them."""

import re

MPS_PER_UNIT = {"mps": 1.0, "kmh": 1 / 3.6, "mph": 0.44704}
_UNITS = {"ms": "mps", "kph": "kmh", "kmph": "kmh"}


def parse_speed_mps(text: str, default_unit: str | None = None) -> float | None:
    """The speed in text like "50 km/h" or "15mph"; None if it gives none, or no known unit."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([a-z/]*)", text.strip().lower())
    if match is None:
        return None
    unit = match[2].replace("/", "") or default_unit or ""
    return float(match[1]) * MPS_PER_UNIT.get(_UNITS.get(unit, unit), 0.0) or None
