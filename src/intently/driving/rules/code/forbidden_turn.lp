% Forbidden turns. The subject is one vehicle on one passage; a sign that it passed holds for all of
% it. A turn against a one-way street is left to the wrong way rule.

way(left; right; straight; u_turn).

#external maneuver(M) : way(M).
#external banned(M) : way(M).
#external no_entry(M) : way(M).
#external unlinked(M) : way(M).
#external one_way_against(M) : way(M).
#external inferred(M) : way(M).
#external motorized.  &say(motorized, "it is a motor vehicle").
#external turn_seen.  &say(turn_seen, "it was seen to leave the junction that way").

signed(M) :- banned(M).
signed(M) :- no_entry(M).
unmapped(M) :- unlinked(M), not one_way_against(M).

% The rule applies to everyone on a road from which some turn is closed, and to each odd turn.
applies(forbidden_turn) :- motorized, signed(M).
applies(forbidden_turn) :- motorized, unmapped(M), M != u_turn.
applies(forbidden_turn) :- motorized, unmapped(M), maneuver(M).

% A driver must obey the signs that forbid a turn.
violation(forbidden_turn) :- motorized, turn_seen, maneuver(M), signed(M).

% A driver must not take a way to which the map has no link from any lane of the road.
violation(forbidden_turn) :- motorized, turn_seen, maneuver(M), unmapped(M), M != u_turn, not inferred(M).

unclear(forbidden_turn, turn) :- applies(forbidden_turn), not turn_seen.

% Maps seldom draw the U-turns that are allowed.
unclear(forbidden_turn, u_turn) :- turn_seen, maneuver(u_turn), unmapped(u_turn), not signed(u_turn).

% Lanes that were deduced from traffic show what is usual, not what is allowed.
unclear(forbidden_turn, map) :- turn_seen, maneuver(M), unmapped(M), inferred(M), not signed(M).

&say(maneuver(M), "its maneuver was {}", M) :- way(M).
&say(banned(M), "it passed a sign that forbids going {}", M) :- way(M).
&say(no_entry(M), "going {} leads past a no-entry sign", M) :- way(M).
&say(unlinked(M), "no lane of its road leads {}", M) :- way(M).
&say(one_way_against(M), "going {} leads against a one-way street", M) :- way(M).
&say(inferred(M), "the way {} is inferred from traffic", M) :- way(M).
&say(signed(M), "a sign closes the way {}", M) :- way(M).
&say(unmapped(M), "the map closes the way {}", M) :- way(M).
&say(applies(forbidden_turn), "some way from its road is closed").
&say(violation(forbidden_turn), "it took a forbidden turn").
&say(unclear(forbidden_turn, turn), "it was not seen to complete its maneuver").
&say(unclear(forbidden_turn, u_turn), "the map does not say whether a U-turn is allowed here").
&say(unclear(forbidden_turn, map), "that way is inferred from traffic, not mapped").

#show applies/1.  #show violation/1.  #show unclear/2.
