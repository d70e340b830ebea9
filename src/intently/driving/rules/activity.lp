% Level 4 of the hierarchy of intention: what the road user is doing about the light and the traffic.
% The subject is one road user on one visit to a junction, or one pedestrian.

#external phase(approach; traverse).
#external may_walk.      &say(may_walk, "it is a pedestrian, or a cyclist off the traffic lanes").
#external on_roadway.    &say(on_roadway, "it is on a crossing or a traffic lane").
#external cannot_stop.   &say(cannot_stop, "it is too fast to stop at the line").
#external near_roadway.  &say(near_roadway, "it is at the curb").

% The light for its lane and maneuver. `off` also stands for a junction that has none.
1 { light(red; red_amber; green; amber; off; unknown) } 1.

% Its motion, as measured from the track.
1 { motion(stopped; slowing; moving) } 1.
&persist(motion(stopped; slowing; moving), "0.3").

% The pedals tell of it sooner than the track does.
holding_back :- not motion(moving).
&sensor(brake_pressed, holding_back, "0.1", "0.1", "0.15").
&sensor(throttle_pressed, motion(moving), "0.1", "0.1", "0.15").

halt :- light(red).
halt :- light(red_amber).
proceed :- light(green).
proceed :- light(off).

% A driver who stands before a red light is waiting for green.
activity(wait_for_green) :- phase(approach), motion(stopped), halt.
activity(wait_for_green) :- phase(approach), motion(stopped), light(amber).

% A driver who brakes before a red light, or one about to turn red, is slowing for it.
activity(slow_for_red) :- phase(approach), motion(slowing), halt, not cannot_stop.
activity(slow_for_red) :- phase(approach), motion(slowing), light(amber), not cannot_stop.

% A driver who may go, yet holds back, is waiting for a clear exit.
activity(wait_for_gap) :- phase(approach), proceed, not motion(moving).

% So is one who holds back inside the junction.
activity(wait_for_gap) :- phase(traverse), not motion(moving).

% A driver who may go and keeps moving approaches without stopping.
activity(approach_freely) :- phase(approach), proceed, motion(moving).

% So does one who keeps moving where no light is known, or is too fast to stop for it.
activity(approach_freely) :- phase(approach), light(unknown), motion(moving).
activity(approach_freely) :- phase(approach), not proceed, cannot_stop, not motion(stopped).

waited :- activity(wait_for_gap).
waited :- 'waited.

% Having waited for a clear exit, the driver continues the traverse.
activity(continue) :- 'waited, phase(traverse), motion(moving).

% With the light unknown, nothing says what a standing driver is waiting for.
activity(waiting) :- phase(approach), motion(stopped), light(unknown).

% Someone who stands at the curb or in the road is waiting to cross.
activity(waiting) :- may_walk, near_roadway, motion(stopped).

% Someone who moves in the road is crossing it.
activity(crossing) :- may_walk, on_roadway, not motion(stopped).

% One activity at a time.
:- 2 { activity(A) }, not may_walk.

&say(phase(approach), "it is approaching the junction").
&say(phase(traverse), "it is traversing the junction").
&say(light(C), "its light is {}", C) :- C = (red; green; amber; unknown).
&say(light(red_amber), "its light is red and amber").
&say(light(off), "it has no working light").
&say(motion(M), "it is {}", M) :- M = (stopped; slowing).
&say(motion(moving), "it is moving without braking").
&say(halt, "it must halt").
&say(proceed, "it may proceed").
&say(waited, "it has waited for a clear exit").
&say(activity(wait_for_green), "it is waiting for green").
&say(activity(slow_for_red), "it is slowing for the red light").
&say(activity(wait_for_gap), "it is waiting for a clear exit").
&say(activity(approach_freely), "it is approaching without stopping").
&say(activity(continue), "it is continuing the traverse").
&say(activity(waiting), "it is waiting").
&say(activity(crossing), "it is crossing").

#show activity/1.  #show light/1.  #show motion/1.
