% The red light. The subject is one vehicle at one stop line, and it is judged once.

#const creeping_kmh = 11.
#const driving_kmh = 18.

% The light for its lane and maneuver, as its front crossed the line and as it went on.
1 { light(red; red_amber; green; amber; off; unknown) } 1.
{ still_red }.

#external unlit.               &say(unlit, "the junction has no lights").
#external crossing_seen.       &say(crossing_seen, "it was seen to cross the stop line").
#external went_on.             &say(went_on, "it went on into the junction").
#external stood_past_line.     &say(stood_past_line, "it came to a stop just past the line").
#external stood_in_junction.   &say(stood_in_junction, "it came to a stop inside the junction").
#external near_side_turn.      &say(near_side_turn, "it turned toward the curb side").
#external signal_allows_turn.  &say(signal_allows_turn, "this signal allows the turn on red").
#external signal_bars_turn.    &say(signal_bars_turn, "this signal forbids the turn on red").
#external law(turn_on_red; no_turn_on_red).
#external below(crossing_speed_kmh, creeping_kmh).
#external above(crossing_speed_kmh, driving_kmh).

applies(red_light) :- not unlit.

halt :- light(red).
halt :- light(red_amber).

% A signal's own word on turning comes before the law of the land.
may_turn :- signal_allows_turn.
may_turn :- near_side_turn, law(turn_on_red), not signal_bars_turn.

law_unknown :- near_side_turn, not may_turn, not signal_bars_turn, not law(no_turn_on_red).

% One that drives on into the junction has run the light, even if it must then wait there.
drove_in :- stood_in_junction, above(crossing_speed_kmh, driving_kmh).

% Getting over the line and waiting there for green is a matter for the stop line rule.
waited_for_green :- below(crossing_speed_kmh, creeping_kmh), not still_red.
waited_for_green :- stood_past_line, not drove_in, not still_red.

ran :- crossing_seen, halt, went_on, not waited_for_green, not may_turn.

% A driver must not cross the stop line on red and go on into the junction.
violation(red_light) :- ran, not law_unknown.

% Without the light, the crossing, what came of it or the law, nothing can be said.
unclear(red_light, crossing) :- not crossing_seen.
unclear(red_light, light) :- crossing_seen, light(unknown), not signal_allows_turn.
unclear(red_light, outcome) :- halt, not went_on, not may_turn.
unclear(red_light, law) :- ran, law_unknown.

&say(light(C), "its light was {} as its front crossed the line", C) :- C = (red; green; amber; off).
&say(light(red_amber), "its light was red and amber as its front crossed the line").
&say(light(unknown), "its light is unknown").
&say(still_red, "the light was still red as it went on").
&say(law(turn_on_red), "the law here allows a curb-side turn on red").
&say(law(no_turn_on_red), "the law here forbids turning on red").
&say(below(crossing_speed_kmh, X), "it crossed the line at under {} km/h", X).
&say(above(crossing_speed_kmh, X), "it crossed the line at over {} km/h", X).
&say(drove_in, "it drove into the junction before it stopped").
&say(halt, "it had to halt").
&say(may_turn, "this turn is allowed on red here").
&say(law_unknown, "whether this turn is allowed on red is unknown").
&say(waited_for_green, "it waited for green just past the line").
&say(ran, "it went through on red").
&say(violation(red_light), "it ran the red light").
&say(unclear(red_light, crossing), "it was not seen crossing the stop line").
&say(unclear(red_light, light), "its light is unknown").
&say(unclear(red_light, outcome), "it was not seen going on into the junction").
&say(unclear(red_light, law), "it turned on red, which some countries allow: give --country").

#show applies/1.  #show violation/1.  #show unclear/2.
