% The amber light. The subject is one vehicle at one stop line.

#const reaction_s = 1.
#const safe_braking_mps2 = "3.5".

% The light for its lane and maneuver as its front crossed the line.
1 { light(red; red_amber; green; amber; off; unknown) } 1.

{ below(braking_to_stop_mps2(reaction_s), safe_braking_mps2) }.
#external known(braking_to_stop_mps2(reaction_s)).

#external motorized.           &say(motorized, "it is a motor vehicle").
#external near_side_turn.      &say(near_side_turn, "it turned toward the curb side").
#external signal_allows_turn.  &say(signal_allows_turn, "this signal allows the turn on red").
#external signal_bars_turn.    &say(signal_bars_turn, "this signal forbids the turn on red").
#external law(stop_at_amber; go_at_amber; turn_on_red).

% A turn that red does not hold, amber does not hold either.
may_turn :- signal_allows_turn.
may_turn :- near_side_turn, law(turn_on_red), not signal_bars_turn.

applies(amber_light) :- motorized, light(amber), not law(go_at_amber), not may_turn.

could_stop :- applies(amber_light), below(braking_to_stop_mps2(reaction_s), safe_braking_mps2).

% A driver who can stop safely when the light turns amber must do so.
violation(amber_light) :- could_stop, law(stop_at_amber).

unclear(amber_light, law) :- could_stop, not law(stop_at_amber).
unclear(amber_light, onset) :- applies(amber_light), not known(braking_to_stop_mps2(reaction_s)).

&say(light(amber), "its light was amber as its front crossed the line").
&say(below(braking_to_stop_mps2(T), X), "after {} s to react, braking at {} m/s² would have stopped it", T, X).
&say(known(braking_to_stop_mps2(T)), "it was in view when the light changed").
&say(law(stop_at_amber), "the law here requires a stop at amber").
&say(law(go_at_amber), "the law here takes amber as a warning only").
&say(law(turn_on_red), "the law here allows a curb-side turn on red").
&say(may_turn, "this turn is allowed on red here").
&say(applies(amber_light), "it crossed on amber").
&say(could_stop, "it could have stopped safely").
&say(violation(amber_light), "it ran the amber light").
&say(unclear(amber_light, law), "it could have stopped, which some countries require: give --country").
&say(unclear(amber_light, onset), "it or its light was not seen at the change to amber").

#show applies/1.  #show violation/1.  #show unclear/2.
