% A missing or contrary indicator. The subject is one vehicle on one passage.
%
% `indicator_percent(Side, D)` is the share of the distance, from D meters before the stop line to
% the middle of the junction, over which the indicator showed that side.

#const before_m = 15.
#const least_percent = 10.
#const contrary_percent = 80.
#const unlogged_percent = 30.
#const slight_deg = 45.

#external known(indicator_percent(own, before_m)).
#external below(indicator_percent(own, before_m), least_percent).
#external above(indicator_percent(other, 0), contrary_percent).
#external above(indicator_percent(unknown, before_m), unlogged_percent).

#external below(turned_deg, slight_deg).

#external maneuver(straight).  &say(maneuver(straight), "it went straight on").
#external motorized.           &say(motorized, "it is a motor vehicle").
#external roundabout.          &say(roundabout, "the junction is a roundabout").
#external turn_seen.           &say(turn_seen, "it was seen to leave the junction that way").
#external crossing_seen.       &say(crossing_seen, "it was seen to cross the stop line").

% On a roundabout, indicators follow the exits rather than the maneuver.
turning :- motorized, not roundabout, not maneuver(straight).
contrary :- motorized, not roundabout, above(indicator_percent(other, 0), contrary_percent).
missing :- turning, below(indicator_percent(own, before_m), least_percent).

applies(indicator) :- turning.
applies(indicator) :- contrary.

unlogged :- not known(indicator_percent(own, before_m)).
unlogged :- missing, not contrary, above(indicator_percent(unknown, before_m), unlogged_percent).

unclear(indicator, log) :- applies(indicator), unlogged.
unclear(indicator, turn) :- applies(indicator), not unlogged, not turn_seen.
unclear(indicator, approach) :- missing, not unlogged, not crossing_seen.

% At a fork, a driver may take either branch for the way straight on.
unclear(indicator, slight) :- missing, not unlogged, turn_seen, below(turned_deg, slight_deg).

% A driver must indicate a turn.
violation(indicator) :- missing, turn_seen, crossing_seen, not unlogged,
                        not unclear(indicator, slight).

% A driver must not indicate one way and go another.
violation(indicator) :- contrary, turn_seen, crossing_seen.

&say(known(indicator_percent(own, D)), "its indicator was logged").
&say(below(indicator_percent(own, D), X), "it indicated that way for under {}% of the turn-in", X).
&say(above(indicator_percent(other, D), X), "it indicated another way for over {}% of it", X).
&say(above(indicator_percent(unknown, D), X), "its indicator is unknown for over {}% of it", X).
&say(below(turned_deg, X), "its heading changed by under {} degrees", X).
&say(unclear(indicator, slight), "so slight a turn may count as going straight on").
&say(turning, "it turned").
&say(missing, "it did not indicate").
&say(contrary, "it indicated another way").
&say(unlogged, "its indicator was not logged").
&say(applies(indicator), "its indicator matters").
&say(violation(indicator), "its indicator was missing or contrary").
&say(unclear(indicator, log), "its indicator was not logged").
&say(unclear(indicator, turn), "it was not seen to complete its maneuver").
&say(unclear(indicator, approach), "its approach was not seen").

#show applies/1.  #show violation/1.  #show unclear/2.
