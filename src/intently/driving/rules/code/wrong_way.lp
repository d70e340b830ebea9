% Driving the wrong way, at a junction or away from one. The subject is one track, frame by frame.

% Slower than this, a direction may be jitter, or a driver parking.
#const driving_kmh = 10.
#const one_way_s = "1.5".
#const wrong_side_s = 3.
#const overtaking_s = 30.

way(left; right; straight).

#external above(speed_kmh, driving_kmh).
#external one_way_against(M) : way(M).
#external inferred(M) : way(M).
#external phase(traverse).  &say(phase(traverse), "it is traversing a junction").
#external motorized.        &say(motorized, "it is a motor vehicle").
#external with_lane.        &say(with_lane, "it is following a lane").
#external against_lane.     &say(against_lane, "it is heading against the lane that it is in").
#external two_way_road.     &say(two_way_road, "a lane in its own direction runs beside that one").
#external inferred_lane.    &say(inferred_lane, "the lane is inferred from traffic").
#external reversing.        &say(reversing, "it is reversing").

driving :- motorized, above(speed_kmh, driving_kmh).
opposed :- driving, against_lane, not reversing.
proper :- driving, with_lane.

on_lanes :- proper.
on_lanes :- opposed.
applies(wrong_way) :- &once(on_lanes).

one_way :- opposed, not two_way_road.
offends :- &held_for(one_way, one_way_s).

% The oncoming lane may be used to overtake, but not to leave a junction by, and not for long.
from_junction :- opposed, not 'opposed, &within(phase(traverse), "1.5").
from_junction :- opposed, 'from_junction.
offends :- from_junction, &held_for(opposed, wrong_side_s).
offends :- &held_for(opposed, overtaking_s).

% Lanes that were deduced from traffic, or that it often drives against, show nothing of the law.
map_in_doubt :- inferred_lane.
map_in_doubt :- one_way_against(M), inferred(M).

% A driver must not drive against the direction of the road.
violation(wrong_way) :- offends, not map_in_doubt.

% It is one offense until the driver is back in a proper lane.
violation(wrong_way) :- 'violation(wrong_way), not proper.

perhaps_overtaking :- &held_for(opposed, wrong_side_s), two_way_road, not map_in_doubt.
unmapped :- offends, map_in_doubt.

unclear(wrong_way, overtaking) :- &once(perhaps_overtaking), not violation(wrong_way).
unclear(wrong_way, map) :- &once(unmapped), not violation(wrong_way).

&say(above(speed_kmh, X), "it is moving at more than {} km/h", X).
&say(driving, "it is driving").
&say(opposed, "it is driving against its lane").
&say(proper, "it is driving with its lane").
&say(one_way, "it is driving against a one-way road").
&say(from_junction, "it left a junction on the wrong side").
&say(offends, "it has kept on against its lane").
&say(perhaps_overtaking, "it is in the oncoming lane").
&say(one_way_against(M), "going {} leads against a one-way street", M) :- way(M).
&say(inferred(M), "the way {} is inferred from traffic", M) :- way(M).
&say(map_in_doubt, "the map is in doubt here").
&say(unmapped, "it drives against a lane that is in doubt").
&say(violation(wrong_way), "it drove the wrong way").
&say(unclear(wrong_way, overtaking), "it may have been overtaking").
&say(unclear(wrong_way, map), "the lane's direction is inferred from traffic, or contradicted by it").

#show applies/1.  #show violation/1.  #show unclear/2.
