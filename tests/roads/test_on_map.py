import re

import numpy as np
import pytest

from intently.errors import InputError
from intently.roads.on_map import check_on_map
from intently.scene import Kind, Scene
from tests.roads.sketch import every_route, moved, star, traffic

DRAWN = star()
ROUTES = every_route(DRAWN)


@pytest.mark.parametrize("offset", [42_000 - 900j, 31 + 17j, -25, 6 + 6j])
def test_a_shifted_map_is_refused_with_its_offset(offset):
    scene = Scene("a", traffic(ROUTES, noise_m=0.5), moved(DRAWN, lambda z: z + offset))
    with pytest.raises(InputError, match="do not lie on the map") as refusal:
        check_on_map(scene)
    x, y = map(float, re.findall(r"([+-][\d.]+) m", str(refusal.value)))
    assert abs(complex(x, y) - offset) < 0.5


def test_tracks_in_other_units_are_refused():
    scene = Scene("a", traffic([line * 100 + 9000 for line in ROUTES], speed_mps=800), DRAWN)
    with pytest.raises(InputError, match="No offset fits"):
        check_on_map(scene)


@pytest.mark.parametrize(
    "tracks",
    [
        traffic(ROUTES, noise_m=1.0),
        traffic([np.array([400, -400]) + 1.75j] * 5),
        traffic([*ROUTES, *[np.array([20 + 20j, 20 + 90j, 300 + 90j])] * 12]),
        traffic([line + 30 + 30j for line in ROUTES], kind=Kind.PEDESTRIAN),
        traffic([np.array([30, 30.5]) + 9j * i for i in range(1, 9)], speed_mps=0.01, noise_m=1.0),
    ],
    ids=["noisy", "past the edge", "on an unmapped road", "pedestrians", "parked"],
)
def test_honest_recordings_pass(tracks):
    assert check_on_map(Scene("a", tracks, DRAWN)) is None
