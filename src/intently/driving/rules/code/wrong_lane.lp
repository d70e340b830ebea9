% Going through from a lane that is meant for another way. The subject is one vehicle on one passage.

% From the vehicle's center to the middle of a proper lane. Lanes are about 3.2 m apart.
#const off_m = "2.2".

way(left; right; straight; u_turn).

{ above(off_lane_m, off_m) }.
#external known(off_lane_m).

#external maneuver(M) : way(M).
#external restricted(M) : way(M).
#external inferred(M) : way(M).
#external motorized.   &say(motorized, "it is a motor vehicle").
#external roundabout.  &say(roundabout, "the junction is a roundabout").
#external turn_seen.   &say(turn_seen, "it was seen to leave the junction that way").

applies(wrong_lane) :- motorized, maneuver(M), restricted(M), not roundabout.

astray :- applies(wrong_lane), above(off_lane_m, off_m).

unclear(wrong_lane, turn) :- applies(wrong_lane), not turn_seen.
unclear(wrong_lane, lane) :- applies(wrong_lane), turn_seen, not known(off_lane_m).

% Lanes that were deduced from traffic show what is usual, not what is allowed.
unclear(wrong_lane, map) :- applies(wrong_lane), turn_seen, maneuver(M), inferred(M).

% A driver must use a lane whose arrows, or links on the map, lead that way.
violation(wrong_lane) :- astray, turn_seen, not unclear(wrong_lane, map).

&say(maneuver(M), "its maneuver was {}", M) :- way(M).
&say(restricted(M), "only some lanes of its road are for going {}", M) :- way(M).
&say(inferred(M), "the way {} is inferred from traffic", M) :- way(M).
&say(above(off_lane_m, X), "it entered more than {} m from the middle of such a lane", X).
&say(known(off_lane_m), "its lane was seen").
&say(applies(wrong_lane), "it had to choose a lane").
&say(astray, "it entered from another lane").
&say(violation(wrong_lane), "it went through from the wrong lane").
&say(unclear(wrong_lane, turn), "it was not seen to complete its maneuver").
&say(unclear(wrong_lane, lane), "its lane was not seen").
&say(unclear(wrong_lane, map), "the way from its lane is inferred from traffic, not mapped").

#show applies/1.  #show violation/1.  #show unclear/2.
