% Only a model can tell of a lane change before the vehicle moves over. This book runs when one
% does, and weighs its evidence. The subject is as in tracking.lp.

side(left; right).

#external on_wheels.
#external changing(S) : side(S).

% Drivers seldom mean to change lanes, and then for a few seconds.
{ foreseen(S) : side(S) } 1 :- on_wheels, not changing(left), not changing(right).
&chance(foreseen(S), "0.02") :- side(S).
&rate(none, foreseen(S), "0.01") :- side(S).
&rate(foreseen(S), none, "0.3") :- side(S).

lane_change(S) :- foreseen(S).
lane_change(S) :- changing(S).

&say(on_wheels, "it is a vehicle or a cyclist").
&say(changing(S), "it is moving over to the {}", S).
&say(foreseen(S), "a model foresees a change to the {}", S).
&say(lane_change(S), "it intends to change to the lane on its {}", S).

#show lane_change/1.
