"""Everything known about one recording."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from intently.scene.lanes import LaneMap
from intently.scene.signals import Binding, Signal
from intently.scene.tracks import Tracks


@dataclass(frozen=True, slots=True, eq=False)
class Scene:
    name: str  # Unique among the recordings read together.
    tracks: Tracks
    lane_map: LaneMap | None = None
    signals: Mapping[str, Signal] = field(default_factory=dict)
    bindings: tuple[Binding, ...] = ()
    simulated: bool = False
    source: str = ""  # The tracks file, for messages.
