from dataclasses import replace

import polars as pl
import pytest

from intently.roads.links import find_missing_links, with_links
from intently.roads.structure import find_junctions
from intently.scene import Sign, SignKind
from tests.roads.sketch import star, turns


def missing_links(drawn, counts):
    """`counts` says how many vehicles left `in0` by each numbered arm."""
    (junction,) = find_junctions(drawn)
    arm_of = {int((arm.inbound + arm.outbound)[0][-1]): i for i, arm in enumerate(junction.arms)}
    rows = [
        (junction.id, "in0", arm_of[arm]) for arm, count in counts.items() for _ in range(count)
    ]
    passages = pl.DataFrame(rows, ["junction", "lane", "exit_arm"], orient="row")
    return find_missing_links(drawn, [junction], passages)


@pytest.mark.parametrize("marked", [True, False])
def test_a_link_in_regular_use_is_added_as_inferred(marked):
    drawn = star(marked=marked, without=["0>3"])
    (link,) = links = missing_links(drawn, {3: 15, 2: 45})
    assert (link.path.maneuver, link.vehicles, link.passages) == ("left", 15, 60)
    mended = with_links(drawn, links)
    (junction,) = find_junctions(mended)
    assert junction.id == link.junction
    assert turns(junction) == turns(*find_junctions(star()))
    assert [name for name, lane in mended.lanes.items() if lane.inferred] == ["in0>out3"]


@pytest.mark.parametrize("counts", [{3: 4}, {3: 6, 2: 60}, {3: 40, 2: 900}, {2: 50}])
def test_a_few_offenders_are_no_map_fault(counts):
    assert missing_links(star(without=["0>3"]), counts) == ()


def test_a_signed_ban_stands_however_many_ignore_it():
    sign = Sign("s", SignKind.NO_LEFT_TURN, (15, 5), ("in0",))
    assert missing_links(replace(star(without=["0>3"]), signs=(sign,)), {3: 50}) == ()


def test_two_vehicles_mend_a_lane_with_no_way_out():
    assert len(missing_links(star(without=["0>1", "0>2", "0>3"]), {3: 2})) == 1


def test_a_street_mapped_as_one_way_gains_its_other_direction():
    drawn = star(marked=True, without=["out1"])
    (junction,) = find_junctions(with_links(drawn, missing_links(drawn, {1: 30, 2: 30})))
    assert turns(junction)["in0", "in1:opposite"] == "right"
    assert not any(path.wrong_way for path in junction.paths)
