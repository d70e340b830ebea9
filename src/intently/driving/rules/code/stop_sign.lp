% The stop sign. The subject is one vehicle on one passage; a sign that it passed holds for all of it.

#const stopped_kmh = 5.
#const zone_m = 7.
#const hidden_s = "1.5".

1 { light(red; red_amber; green; amber; off; unknown) } 1.

{ above(lowest_speed_kmh(zone_m), stopped_kmh) }.
#external known(lowest_speed_kmh(zone_m)).
#external above(unseen_s(zone_m), hidden_s).

#external motorized.     &say(motorized, "it is a motor vehicle").
#external sign(stop).    &say(sign(stop), "it passed a stop sign").
#external signs_govern.  &say(signs_govern, "no light governs its lane").

% A working light takes the place of the sign.
applies(stop_sign) :- motorized, sign(stop), signs_govern.
applies(stop_sign) :- motorized, sign(stop), light(off).
applies(stop_sign) :- motorized, sign(stop), light(unknown).

no_stop :- applies(stop_sign), above(lowest_speed_kmh(zone_m), stopped_kmh).
no_stop :- applies(stop_sign), not known(lowest_speed_kmh(zone_m)).

unclear(stop_sign, unseen) :- no_stop, above(unseen_s(zone_m), hidden_s).
unclear(stop_sign, unseen) :- no_stop, not known(lowest_speed_kmh(zone_m)).
unclear(stop_sign, light) :- no_stop, light(unknown), not signs_govern.

% A driver must come to a stop at the line.
violation(stop_sign) :- no_stop, not unclear(stop_sign, unseen), not unclear(stop_sign, light).

&say(light(C), "its light was {}", C) :- C = (off; unknown).
&say(above(lowest_speed_kmh(D), X), "within {} m of the line it never slowed to {} km/h", D, X).
&say(known(lowest_speed_kmh(D)), "it was seen within {} m of the line", D).
&say(above(unseen_s(D), X), "within {} m of the line it was out of view for over {} s", D, X).
&say(applies(stop_sign), "it had to stop").
&say(no_stop, "it was not seen to stop").
&say(violation(stop_sign), "it did not stop at the stop sign").
&say(unclear(stop_sign, unseen), "it may have stopped while out of view").
&say(unclear(stop_sign, light), "a light, whose state is unknown, may have overruled the sign").

#show applies/1.  #show violation/1.  #show unclear/2.
