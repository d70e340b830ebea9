% Tracking behaviors, which a driver keeps up without thinking, and the intention to change lanes.
% The subject is one road user, on a visit to a junction or on the road between two.

side(left; right).

#external on_wheels.     &say(on_wheels, "it is a vehicle or a cyclist").
#external rolling.       &say(rolling, "it is rolling").
#external in_lane.       &say(in_lane, "it is in a traffic lane, outside the neutral area").
#external leader_near.   &say(leader_near, "it is within three seconds of the vehicle ahead").
#external losing_speed.  &say(losing_speed, "it is losing speed").
#external signals(S) : side(S).
#external goes_across(S) : side(S).  % Read in hindsight only; those below are read live only.
#external drifts(S) : side(S).  #external moves_out(S) : side(S).
#external nears_line(S) : side(S).  #external crosses(S) : side(S).

% In hindsight, a lane change lasts from the start of the drift that led into the next lane.
lane_change(S) :- goes_across(S).

% Live, it shows once a move toward the next lane is about to take the vehicle over the line.
begins(S) :- moves_out(S), nears_line(S).

% With the indicator on, the move itself is enough.
begins(S) :- moves_out(S), signals(S).

% A change too gentle to foresee shows as the vehicle crosses the line.
begins(S) :- drifts(S), crosses(S).

% It lasts as long as the drift does.
lane_change(S) :- &since(drifts(S), begins(S)), side(S).

keeping_lane :- rolling, in_lane, not lane_change(_).
following :- on_wheels, rolling, leader_near.
slowing :- on_wheels, rolling, losing_speed.

&say(drifts(S), "it is drifting {} across its lane", S).
&say(moves_out(S), "it is leaving the middle of its lane for one on its {}", S).
&say(nears_line(S), "at this rate it reaches the {} line within 1.5 s", S).
&say(signals(S), "it is indicating {}", S).
&say(crosses(S), "its center crosses into the lane on its {}", S).
&say(goes_across(S), "its drift takes it into the lane on its {}", S).
&say(begins(S), "it begins to move over to the {}", S).
&say(lane_change(S), "it intends to change to the lane on its {}", S).
&say(keeping_lane, "it is keeping its lane").
&say(following, "it is following the vehicle ahead").
&say(slowing, "it is slowing").

#show lane_change/1.  #show keeping_lane/0.  #show following/0.  #show slowing/0.
