% The stop line at a red light. The subject is one vehicle at one stop line.

#const tolerance_m = "1.5".
#const usual_m = "0.5".
#const stopped_kmh = 5.
#const zone_m = 7.
#const driving_kmh = 18.

% The light for its lane and maneuver as its front crossed the line, and while it stood.
1 { light(red; red_amber; green; amber; off; unknown) } 1.
{ waited_at_red }.
{ still_red }.

{ above(overshoot_m, tolerance_m) }.
{ above(lowest_speed_kmh(zone_m), stopped_kmh) }.
#external above(usual_overshoot_m, usual_m).
#external above(crossing_speed_kmh, driving_kmh).
#external above(unseen_s(zone_m), "1.5").

#external motorized.           &say(motorized, "it is a motor vehicle").
#external went_on.             &say(went_on, "it went on into the junction").
#external stood_in_junction.   &say(stood_in_junction, "it came to a stop inside the junction").
#external inferred_junction.   &say(inferred_junction, "the junction is inferred from traffic").
#external near_side_turn.      &say(near_side_turn, "it turned toward the curb side").
#external signal_allows_turn.  &say(signal_allows_turn, "this signal allows the turn on red").
#external signal_bars_turn.    &say(signal_bars_turn, "this signal forbids the turn on red").
#external law(turn_on_red; stop_before_turn_on_red).

halt :- light(red).
halt :- light(red_amber).

may_turn :- signal_allows_turn.
may_turn :- near_side_turn, law(turn_on_red), not signal_bars_turn.

% Going on before green, or driving straight in, is a matter for the red light rule.
left_on_red :- halt, went_on, still_red.
left_on_red :- halt, went_on, stood_in_junction, above(crossing_speed_kmh, driving_kmh).

% A driver who may turn on red may also edge forward to look.
held :- motorized, waited_at_red, not may_turn, not left_on_red.
turned_on_red :- motorized, left_on_red, may_turn, law(stop_before_turn_on_red).

applies(stop_line) :- held.
applies(stop_line) :- turned_on_red.

over :- held, above(overshoot_m, tolerance_m).
rolled :- turned_on_red, above(lowest_speed_kmh(zone_m), stopped_kmh).

% Where most drivers wait past the map's line, the painted one is elsewhere.
misplaced :- above(usual_overshoot_m, usual_m).
misplaced :- inferred_junction.

% A driver must not cross the stop line on red, even to wait just past it.
violation(stop_line) :- over, halt, not misplaced.

% A driver must stop at the line before turning on red.
violation(stop_line) :- rolled, not above(unseen_s(zone_m), "1.5").

unclear(stop_line, line) :- over, halt, misplaced.
unclear(stop_line, light) :- over, light(unknown).
unclear(stop_line, unseen) :- rolled, above(unseen_s(zone_m), "1.5").

&say(light(C), "its light was {} as its front crossed the line", C) :- C = (red; unknown).
&say(light(red_amber), "its light was red and amber as its front crossed the line").
&say(waited_at_red, "it stood near the line while the light was red").
&say(above(overshoot_m, X), "its front was more than {} m past the line", X).
&say(above(usual_overshoot_m, X), "most others wait more than {} m past the line", X).
&say(above(lowest_speed_kmh(D), X), "within {} m of the line it never slowed to {} km/h", D, X).
&say(above(unseen_s(D), X), "within {} m of the line it was out of view for over {} s", D, X).
&say(law(turn_on_red), "the law here allows a curb-side turn on red").
&say(law(stop_before_turn_on_red), "the law here requires a stop before turning on red").
&say(still_red, "the light was still red as it went on").
&say(left_on_red, "it went through on red").
&say(above(crossing_speed_kmh, X), "it crossed the line at over {} km/h", X).
&say(halt, "it had to halt").
&say(may_turn, "this turn is allowed on red here").
&say(held, "the red light held it").
&say(turned_on_red, "it turned on red").
&say(over, "it waited past the line").
&say(rolled, "it did not stop first").
&say(misplaced, "the line may be misplaced").
&say(violation(stop_line), "it did not stop at the line").
&say(unclear(stop_line, line), "where the stop line really lies is in doubt").
&say(unclear(stop_line, light), "its light as it crossed the line is unknown").
&say(unclear(stop_line, unseen), "it may have stopped while out of view").

#show applies/1.  #show violation/1.  #show unclear/2.
