% Only a model can tell of a lane change before the vehicle moves over. This book runs when one
% does, and weighs its evidence. The subject is as in tracking.lp.

side(left; right).

#external on_wheels.
#external changing(S) : side(S).

% The model's belief enters here. It has read the past already, so the choice does not persist:
% if it did, a faint suspicion would add up to a certainty.
1 { foreseen(S) : side(S); foreseen(none) } 1 :- on_wheels, not changing(left), not changing(right).

lane_change(S) :- foreseen(S), side(S).
lane_change(S) :- changing(S).

&say(on_wheels, "it is a vehicle or a cyclist").
&say(changing(S), "it is moving over to the {}", S).
&say(foreseen(S), "a model foresees a change to the {}", S) :- side(S).
&say(foreseen(none), "a model foresees no change of lane").
&say(lane_change(S), "it intends to change to the lane on its {}", S).

#show lane_change/1.
