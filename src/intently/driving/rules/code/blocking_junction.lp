% Blocking the junction. The subject is one vehicle on one passage.

#const blocking_s = 5.
#const pause_s = 2.

#external above(stood_inside_s, pause_s).
{ above(behind_full_exit_s, blocking_s) }.

#external motorized.      &say(motorized, "it is a motor vehicle").
#external roundabout.     &say(roundabout, "the junction is a roundabout").
#external approach_seen.  &say(approach_seen, "it was seen to enter the junction").
#external inferred_junction.
&say(inferred_junction, "the junction is inferred from traffic").

applies(blocking_junction) :- motorized, above(stood_inside_s, pause_s), not roundabout.

% Waiting inside for oncoming traffic or for pedestrians is allowed; queuing for the exit is not.
stuck :- applies(blocking_junction), above(behind_full_exit_s, blocking_s).

% A driver must not enter a junction whose exit is not clear.
violation(blocking_junction) :- stuck, approach_seen, not inferred_junction.

unclear(blocking_junction, entry) :- stuck, not approach_seen.
unclear(blocking_junction, map) :- stuck, inferred_junction.

&say(above(stood_inside_s, X), "it stood in the junction for more than {} s", X).
&say(above(behind_full_exit_s, X), "for more than {} s, the queue ahead reached into its exit", X).
&say(applies(blocking_junction), "it was held up in the junction").
&say(stuck, "its exit was full").
&say(violation(blocking_junction), "it blocked the junction").
&say(unclear(blocking_junction, entry), "it was not seen entering the junction").
&say(unclear(blocking_junction, map), "the junction's edges are inferred from traffic").

#show applies/1.  #show violation/1.  #show unclear/2.
