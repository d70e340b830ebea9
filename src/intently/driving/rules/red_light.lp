% The red light. The subject is one vehicle at one stop line, and it is judged once.

% The light for its lane and maneuver, as its front crossed the line and as it went on.
1 { light(red; red_amber; green; amber; off; unknown) } 1.
{ still_red }.

#external crossing_seen. &say(crossing_seen, "it was seen to cross the stop line").
#external went_on.       &say(went_on, "it went on into the junction").
#external crept.         &say(crept, "it crossed the line at a walking pace").
#external turn_on_red.   &say(turn_on_red, "this turn is allowed on red here").

halt :- light(red).
halt :- light(red_amber).

% Creeping over the line and waiting there for green is not running the light.
waited_for_green :- crept, not still_red.

% A driver must not cross the stop line on red and go on into the junction.
violation(red_light) :- crossing_seen, halt, went_on, not waited_for_green, not turn_on_red.

% Without the light, or the crossing, or what came of it, nothing can be said.
unclear(red_light) :- not crossing_seen.
unclear(red_light) :- light(unknown), not turn_on_red.
unclear(red_light) :- halt, not went_on, not turn_on_red.

&say(light(C), "its light was {} as its front crossed the line", C) :- C = (red; green; amber; off).
&say(light(red_amber), "its light was red and amber as its front crossed the line").
&say(light(unknown), "its light is unknown").
&say(still_red, "the light was still red as it went on").
&say(halt, "it had to halt").
&say(waited_for_green, "it waited for green just past the line").
&say(violation(red_light), "it ran the red light").
&say(unclear(red_light), "the red light rule cannot be judged").

#show violation/1.  #show unclear/1.
