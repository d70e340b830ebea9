% Level 5 of the hierarchy of intention: what the driver is attending to, and why.
% The subject is one driver on one visit to a junction. A look has one target, so the intentions
% exclude one another once the more particular reading of a look stands before the general one.

#include "places.lp".

#external phase(approach; traverse; exit).
#external maneuver(left; right; straight; u_turn).
#external activity(wait_for_green; slow_for_red).
#external motion(stopped).
#external gaze_observed.

% A look outlasts a blink. After a longer gap nothing is known of it.
watched :- &within(gaze_observed, "0.5").

% The driver looks at one thing at a time, for about a second.
1 { fixation(T) : target(T) } 1 :- watched.
&persist(fixation(T), "0.5") :- target(T).

% These three draw far more looks than any one place does.
&rate(fixation(T), fixation(U), "0.2") :- target(T), U = (light; leader; elsewhere), T != U.

% A stray sample seldom lands on something small, and often on the ground or on nothing.
small(light; other_light; sign; leader).
small(road_user(P)) :- place(P).
&sensor(gaze_on(T), fixation(T), "0.002", "0.2", "0.1") :- small(T).
&sensor(gaze_on(ground(P)), fixation(ground(P)), "0.01", "0.2", "0.1") :- place(P).
&sensor(gaze_on(elsewhere), fixation(elsewhere), "0.2", "0.4", "0.1").

% Two stray samples hardly ever land on the same spot, so gaze that rests is all but sure.
&sensor(gaze_rests_on(T), fixation(T), "0.001", "0.2", "0.1") :- target(T).

leads_to(left, left; right, right; straight, opposite; u_turn, own).
way_out(lane(A, outbound); crossing(A)) :- maneuver(M), leads_to(M, A), not phase(exit).

% The exit is the lane that the maneuver leads to, its crossing, and whoever is on them.
on_exit :- fixation(ground(P)), way_out(P).
on_exit :- fixation(road_user(P)), way_out(P).

on_light :- fixation(light).
on_light :- fixation(other_light).
on_traffic :- fixation(road_user(_)), not on_exit.

at_light :- activity(wait_for_green).
held_by_light :- at_light.
held_by_light :- activity(slow_for_red).
under_way :- phase(_), not motion(stopped), not at_light.

% 5.2: A driver whom the light holds, and who looks at it, is waiting for it to change.
attention(monitor_lights) :- on_light, held_by_light.

% 5.9: Any other look at a light is a check.
attention(check_lights) :- on_light, not held_by_light.

% 5.3: A driver who waits at the light and looks at the exit is monitoring it.
attention(monitor_exit) :- on_exit, at_light.

% 5.8: On the move, a look at the exit is a check that it is clear.
attention(check_exit) :- on_exit, under_way.

% 5.4: A driver on the move whose eyes rest on the vehicle ahead is following it.
attention(follow_leader) :- fixation(leader), under_way.

% 5.1: Any other road user looked at from the light is traffic being monitored.
attention(monitor_traffic_stopped) :- on_traffic, at_light.
attention(monitor_traffic_stopped) :- fixation(leader), at_light.

% 5.7: So is one looked at on the approach.
attention(monitor_traffic_approaching) :- on_traffic, under_way, phase(approach).

% 5.5: So is one looked at from the neutral area.
attention(monitor_traffic_traversing) :- on_traffic, under_way, phase(traverse).

% 5.6: So is one looked at on the way out, moving or not.
attention(monitor_traffic_exiting) :- on_traffic, phase(exit).
attention(monitor_traffic_exiting) :- fixation(leader), phase(exit), not under_way.

looking_at(road_user) :- fixation(road_user(_)).
looking_at(ground) :- fixation(ground(_)).
looking_at(T) :- fixation(T), T = (leader; light; other_light; sign; elsewhere).

&say(phase(approach), "it is approaching the junction").
&say(phase(traverse), "it is traversing the junction").
&say(phase(exit), "it is leaving the junction").
&say(maneuver(S), "it intends to turn {}", S) :- S = (left; right).
&say(maneuver(straight), "it intends to go straight on").
&say(maneuver(u_turn), "it intends to make a U-turn").
&say(activity(wait_for_green), "it is waiting for green").
&say(activity(slow_for_red), "it is slowing for the red light").
&say(motion(stopped), "it is stopped").
&say(gaze_observed, "the gaze is observed").
&say(fixation(ground(lane(A, D))), "the driver looks at an {} lane of the {} arm", D, A).
&say(fixation(ground(crossing(A))), "the driver looks at the crossing of the {} arm", A).
&say(fixation(ground(neutral_area)), "the driver looks at the neutral area").
&say(fixation(ground(unplaced)), "the driver looks at a lane").
&say(fixation(road_user(lane(A, D))), "the driver looks at {} traffic on the {} arm", D, A).
&say(fixation(road_user(crossing(A))), "the driver looks at someone crossing the {} arm", A).
&say(fixation(road_user(neutral_area)), "the driver looks at traffic in the neutral area").
&say(fixation(road_user(unplaced)), "the driver looks at a road user").
&say(fixation(leader), "the driver looks at the vehicle ahead").
&say(fixation(light), "the driver looks at the light").
&say(fixation(other_light), "the driver looks at another road's light").
&say(fixation(sign), "the driver looks at a sign").
&say(fixation(elsewhere), "the driver looks at nothing that is outlined").
&say(watched, "the gaze was observed in the last half second").
&say(way_out(lane(A, outbound)), "its way out is along the {} arm", A).
&say(way_out(crossing(A)), "its way out is over the crossing of the {} arm", A).
&say(on_exit, "the driver's eyes are on the exit").
&say(on_light, "the driver's eyes are on a light").
&say(on_traffic, "the driver's eyes are on other traffic").
&say(at_light, "it stands at the light").
&say(held_by_light, "the light holds it").
&say(under_way, "it is on the move").
&say(attention(monitor_lights), "the driver is monitoring the lights").
&say(attention(check_lights), "the driver is checking the lights").
&say(attention(monitor_exit), "the driver is monitoring the exit while stopped").
&say(attention(check_exit), "the driver is checking the exit").
&say(attention(follow_leader), "the driver is following the vehicle ahead").
&say(attention(monitor_traffic_stopped), "the driver is monitoring traffic from the light").
&say(attention(monitor_traffic_approaching), "the driver is monitoring traffic on the approach").
&say(attention(monitor_traffic_traversing), "the driver is monitoring traffic while traversing").
&say(attention(monitor_traffic_exiting), "the driver is monitoring traffic while exiting").

#show attention/1.  #show looking_at/1.  #show fixation/1.  #show watched/0.
