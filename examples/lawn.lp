% One frame: a wet lawn, and two things that may have wet it.

{ rain }.       &chance(rain, "0.2").
{ sprinkler }.  &chance(sprinkler, "0.3").

% Rain wets the lawn.
wet :- rain.
% So does the sprinkler.
wet :- sprinkler.

% The sprinkler's controller usually skips a rainy day.
&weight("0.25") :- rain, sprinkler.

&sensor(gauge, rain, "0.05", "0.1").

&say(rain, "it rained").
&say(sprinkler, "the sprinkler ran").
&say(wet, "the lawn is wet").
