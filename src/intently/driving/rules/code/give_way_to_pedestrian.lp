% Giving way to pedestrians. The subject is a driver and a pedestrian whose ways met on a crossing.

#const nearby_s = 5.
#const room_m = 2.
#const walking_kmh = 2.

% The pedestrian's light as they stepped into the road.
1 { walk_light(red; red_amber; green; amber; off; unknown) } 1.

{ below(clearance_m, room_m) }.
#external below(gap_s, nearby_s).
#external above(other_speed_kmh, walking_kmh).

#external on_crossing.         &say(on_crossing, "the pedestrian was already in the road").
#external arrival_seen.        &say(arrival_seen, "it was seen to reach the pedestrian's way").
#external went_first.          &say(went_first, "it went first").
#external crossing_has_light.  &say(crossing_has_light, "the crossing has a light").
#external at_junction.         &say(at_junction, "the crossing is at a junction").
#external signs_govern.        &say(signs_govern, "no light governs its lane").
#external leaving_junction.    &say(leaving_junction, "it was leaving the junction").
#external maneuver(straight).  &say(maneuver(straight), "it went straight on").

unlit_crossing :- not crossing_has_light, signs_govern.
unlit_crossing :- not crossing_has_light, not at_junction.
unlit_crossing :- walk_light(off).

% Pedestrians have the right of way on green, and on a crossing with no light.
duty :- walk_light(green).
duty :- unlit_crossing.

% Those who cross the road that a driver turns into go with that driver's green.
duty :- walk_light(unknown), leaving_junction, not maneuver(straight).

applies(give_way_to_pedestrian) :- on_crossing, below(gap_s, nearby_s), duty.
applies(give_way_to_pedestrian) :- on_crossing, below(gap_s, nearby_s), walk_light(unknown).

cut_off :- applies(give_way_to_pedestrian), went_first, below(clearance_m, room_m),
           above(other_speed_kmh, walking_kmh).

% A driver must not pass close in front of someone who is walking across.
violation(give_way_to_pedestrian) :- cut_off, duty, arrival_seen.

unclear(give_way_to_pedestrian, light) :- cut_off, not duty, arrival_seen.
unclear(give_way_to_pedestrian, arrival) :- cut_off, not arrival_seen.

&say(walk_light(C), "the pedestrian's light was {}", C) :- C = (green; off; unknown).
&say(below(gap_s, X), "they passed the same place less than {} s apart", X).
&say(below(clearance_m, X), "the pedestrian was less than {} m from its path", X).
&say(above(other_speed_kmh, X), "the pedestrian was walking at more than {} km/h", X).
&say(unlit_crossing, "no light governs the crossing").
&say(duty, "the pedestrian had the right of way").
&say(applies(give_way_to_pedestrian), "it met a pedestrian on a crossing").
&say(cut_off, "it passed close in front of the pedestrian").
&say(violation(give_way_to_pedestrian), "it failed to give way to a pedestrian").
&say(unclear(give_way_to_pedestrian, light), "the pedestrian may have been crossing on red").
&say(unclear(give_way_to_pedestrian, arrival), "it was first seen on the crossing").

#show applies/1.  #show violation/1.  #show unclear/2.
