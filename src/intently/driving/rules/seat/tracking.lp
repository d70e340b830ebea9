% Tracking behaviors, which a driver keeps up without thinking, and the intention to change lanes.
% The subject is one road user, on a visit to a junction or on the road between two.

side(left; right).

#external on_wheels.     &say(on_wheels, "it is a vehicle or a cyclist").
#external rolling.       &say(rolling, "it is rolling").
#external hindsight.     &say(hindsight, "the rest of its track is known").
#external in_lane.       &say(in_lane, "it is in a traffic lane, outside the neutral area").
#external leader_near.   &say(leader_near, "it is within three seconds of the vehicle ahead").
#external losing_speed.  &say(losing_speed, "it is losing speed").
#external drifts(S) : side(S).
#external off_center(S) : side(S).
#external nears_line(S) : side(S).
#external lane_beside(S) : side(S).
#external signals(S) : side(S).
#external crosses(S) : side(S).
#external goes_across(S) : side(S).

% In hindsight, a lane change lasts from the start of the drift that led into the next lane.
changing(S) :- hindsight, goes_across(S).

% Live, it shows once the drift is about to take the vehicle over the line.
begins(S) :- not hindsight, rolling, drifts(S), off_center(S), nears_line(S), lane_beside(S).

% With the indicator on, the drift itself is enough.
begins(S) :- not hindsight, rolling, drifts(S), off_center(S), signals(S), lane_beside(S).

% A change too gentle to foresee shows as the vehicle crosses the line.
begins(S) :- not hindsight, rolling, drifts(S), crosses(S).

% It lasts as long as the drift does.
changing(S) :- not hindsight, &since(drifts(S), begins(S)), side(S).

% Only a model's evidence can tell of a change before the vehicle moves over.
{ foreseen(S) : side(S) } 1 :- on_wheels, not hindsight, not changing(left), not changing(right).
&chance(foreseen(S), "0.01") :- side(S).
&rate(none, foreseen(S), "0.003") :- side(S).
&rate(foreseen(S), none, "0.3") :- side(S).

lane_change(S) :- changing(S).
lane_change(S) :- foreseen(S).

keeping_lane :- rolling, in_lane, not changing(left), not changing(right).
following :- on_wheels, rolling, leader_near.
slowing :- on_wheels, rolling, losing_speed.

&say(drifts(S), "it is drifting {} across its lane", S).
&say(off_center(S), "it is {} of the middle of its lane", S).
&say(nears_line(S), "at this rate it reaches the {} line within 1.5 s", S).
&say(lane_beside(S), "there is a lane on its {}", S).
&say(signals(S), "it is indicating {}", S).
&say(crosses(S), "its center crosses into the lane on its {}", S).
&say(goes_across(S), "its drift takes it into the lane on its {}", S).
&say(begins(S), "it begins to move over to the {}", S).
&say(changing(S), "it is moving over to the {}", S).
&say(foreseen(S), "a model foresees a change to the {}", S).
&say(lane_change(S), "it intends to change to the lane on its {}", S).
&say(keeping_lane, "it is keeping its lane").
&say(following, "it is following the vehicle ahead").
&say(slowing, "it is slowing").

#show lane_change/1.  #show keeping_lane/0.  #show following/0.  #show slowing/0.
