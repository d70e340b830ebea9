% Level 2 of the hierarchy of intention: which way the road user goes through the junction.
% The subject is one road user on one visit to a junction.
%
% Two distributions weigh the stories: `path`, how well the track fits the closest path of each
% kind, and `maneuver`, which way earlier traffic went from the same place.

way(left; right; straight; u_turn).

#external phase(approach; traverse; exit).
#external standing.       &say(standing, "it is standing").
#external close_behind.   &say(close_behind, "it is close behind another vehicle").
#external may_be_stopping. &say(may_be_stopping, "it is braking before a light that is unknown").
#external told_to_stop.   &say(told_to_stop, "a light or a sign tells it to stop or give way").

under_way :- phase(approach).
under_way :- phase(traverse).
under_way :- 'under_way, phase(exit).

% A passage has one maneuver, from the approach to the exit.
1 { maneuver(M) : way(M) } 1 :- under_way.
&persist(maneuver(M), 0) :- way(M).
:- 'maneuver(M), under_way, not maneuver(M).

% Most drivers reach the line in a lane from which the map, or earlier traffic, leads their way.
1 { route(usual; unusual) } 1 :- under_way.
&chance(route(unusual), "0.02").
&persist(route(usual; unusual), 0).

% Its track must fit a path for its maneuver.
path(M, R) :- maneuver(M), route(R).

hindered :- &within(close_behind, 1).
hindered :- &within(may_be_stopping, 2).
hindered :- &within(told_to_stop, 4).
hindered :- &within(standing, 4).

% A driver who holds back near the line with nothing in the way is probably going to turn.
slow_pace :- under_way, not maneuver(straight).
slow_pace :- hindered.
&sensor(turning_pace, slow_pace, "0.1", "0.4", 3).

% A driver who is too fast for the bend is probably going straight on.
&sensor(too_fast_to_turn, maneuver(straight), "0.08", "0.4", 3).

% The indicator and the wheel are read when they switch, so each counts once however long it stays
% on. Silence counts for nothing.
&sensor(indicator_left, maneuver(left), "0.1", "0.1").
&sensor(indicator_right, maneuver(right), "0.1", "0.1").
&sensor(steering_left, maneuver(left), "0.2", "0.2").
&sensor(steering_right, maneuver(right), "0.2", "0.2").

% What speaks for the maneuver, for explanations.
#external lane_leads(M) : way(M).
#external closest_path(M) : way(M).
#external leaves_by(M) : way(M).

ground(lane) :- maneuver(M), lane_leads(M).
ground(course) :- maneuver(M), closest_path(M), phase(traverse).
ground(exit) :- maneuver(M), leaves_by(M).
ground(despite_lane) :- route(unusual).

&say(ground(lane), "its lane speaks for that").
&say(ground(course), "its course speaks for that").
&say(ground(exit), "its exit bears that out").
&say(ground(despite_lane), "its lane speaks against that").
&say(lane_leads(M), "on the map, its inbound lane leads {}", M).
&say(closest_path(M), "the closest path to it goes {}", M).
&say(leaves_by(M), "it is seen to leave by the arm for {}", M).
&say(phase(approach), "it is approaching the junction").
&say(phase(traverse), "it is traversing the junction").
&say(phase(exit), "it is leaving the junction").
&say(under_way, "it was seen before it left the junction").
&say(maneuver(left), "it intends to turn left").
&say(maneuver(right), "it intends to turn right").
&say(maneuver(straight), "it intends to go straight on").
&say(maneuver(u_turn), "it intends to make a U-turn").
&say(route(usual), "it comes from a usual lane").
&say(route(unusual), "it comes from an unusual lane").

#show maneuver/1.  #show ground/1.
