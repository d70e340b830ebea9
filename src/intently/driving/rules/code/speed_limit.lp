% The speed limit. The subject is one track, frame by frame. Inside a junction, the limit passed on
% the approach still holds.

% The allowance is this share of the limit and these km/h together.
#const allowance_percent = 10.
#const allowance_kmh = 3.
#const lasting_s = 2.

#external above(over_limit_kmh(allowance_percent), allowance_kmh).
#external below(over_limit_kmh(allowance_percent), allowance_kmh).
#external above(over_limit_kmh(allowance_percent), 0).
#external known(limit_kmh).

#external motorized.  &say(motorized, "it is a motor vehicle").
#external rolling.    &say(rolling, "it is rolling").
#external with_lane.  &say(with_lane, "it is following a lane").

driving :- motorized, rolling, with_lane.
applies(speed_limit) :- &once(driving).

too_fast :- motorized, above(over_limit_kmh(allowance_percent), allowance_kmh).

% A driver must keep to the limit.
violation(speed_limit) :- &held_for(too_fast, lasting_s).

% It is one offense until the driver has slowed well down.
violation(speed_limit) :- 'violation(speed_limit), above(over_limit_kmh(allowance_percent), 0).

limited :- driving, known(limit_kmh).
borderline :- limited, not below(over_limit_kmh(allowance_percent), allowance_kmh).
long_borderline :- &held_for(borderline, lasting_s).

unclear(speed_limit, limit) :- not &once(limited).
unclear(speed_limit, speed) :- &once(long_borderline), not violation(speed_limit).

&say(above(over_limit_kmh(P), X), "it is faster than the limit plus {}% plus {} km/h", P, X).
&say(below(over_limit_kmh(P), X), "it is slower than the limit plus {}% plus {} km/h", P, X).
&say(known(limit_kmh), "the limit is known").
&say(driving, "it is driving").
&say(too_fast, "it is too fast").
&say(limited, "it is driving under a known limit").
&say(borderline, "it may be too fast").
&say(long_borderline, "it may have been too fast for some time").
&say(violation(speed_limit), "it broke the speed limit").
&say(unclear(speed_limit, limit), "the map gives no speed limit for its lanes").
&say(unclear(speed_limit, speed), "its speed is too close to the allowance to tell").

#show applies/1.  #show violation/1.  #show unclear/2.
