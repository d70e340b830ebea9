% Giving way to vehicles and cyclists. The subject is a driver and another road user, from another
% arm, whose ways met. `other_` readings are about that road user. A parked vehicle takes no part.

#const nearby_s = 5.
#const close_s = "0.5".
#const braked_s = 3.
#const moving_kmh = 12.

% Each one's light as its front crossed its line.
1 { light(red; red_amber; green; amber; off; unknown) } 1.
1 { other_light(red; red_amber; green; amber; off; unknown) } 1.

{ below(gap_s, close_s) }.
{ below(unbraked_gap_s, 0) }.
#external below(gap_s, nearby_s).
#external below(gap_s, braked_s).
#external above(other_speed_kmh, moving_kmh).

#external sign(stop; give_way; priority).
#external other_sign(stop; give_way).
#external motorized.              &say(motorized, "it is a motor vehicle").
#external signs_govern.           &say(signs_govern, "no light governs its lane").
#external signalized.             &say(signalized, "a light governs its lane").
#external roundabout.             &say(roundabout, "the junction is a roundabout").
#external other_entered_earlier.  &say(other_entered_earlier, "the other was on the ring already").
#external oncoming.               &say(oncoming, "the other was oncoming").
#external turns_across.           &say(turns_across, "it turned across oncoming traffic").
#external other_turns_across.     &say(other_turns_across, "the other turned across traffic").
#external near_side_turn.         &say(near_side_turn, "it turned toward the curb side").
#external other_maneuver(straight).
#external went_first.             &say(went_first, "it went first").

yields :- sign(stop).
yields :- sign(give_way).
other_yields :- other_sign(stop).
other_yields :- other_sign(give_way).

% Signs hold where there is no working light.
by_signs :- signs_govern.
by_signs :- light(off).

% A driver who has passed a stop or give-way sign yields to traffic that has not.
duty(sign) :- yields, not other_yields, by_signs, not roundabout.

% A driver who joins a roundabout yields to the traffic on it.
duty(roundabout) :- roundabout, other_entered_earlier, not signalized, not sign(priority).

across :- oncoming, turns_across, not other_turns_across, not roundabout.

% A driver who turns across oncoming traffic yields to it, unless a sign or its light holds it back.
duty(oncoming) :- across, by_signs, not other_yields.
duty(oncoming) :- across, not by_signs, other_light(green).

% A driver who turns on red yields to those who have green.
duty(red) :- near_side_turn, light(red), other_light(green).

perhaps_duty :- across, not by_signs, other_light(unknown).

applies(give_way) :- motorized, duty(_), below(gap_s, nearby_s).
applies(give_way) :- motorized, perhaps_duty, below(gap_s, nearby_s).

ahead :- applies(give_way), went_first, above(other_speed_kmh, moving_kmh).

% The other only just missed it.
cut_in :- ahead, below(gap_s, close_s).

% Or the other, with no bend to slow for, missed it only by braking.
cut_in :- ahead, below(unbraked_gap_s, 0), below(gap_s, braked_s), other_maneuver(straight).
cut_in :- ahead, below(unbraked_gap_s, 0), below(gap_s, braked_s), roundabout.

% A driver who must give way may go first only if that does not endanger or hinder the other.
violation(give_way) :- cut_in, duty(_).

unclear(give_way, light) :- cut_in, not duty(_).

&say(light(C), "its light was {}", C) :- C = (red; off).
&say(other_light(C), "the other's light was {}", C) :- C = (green; unknown).
&say(sign(S), "it passed a {} sign", S) :- S = (stop; give_way; priority).
&say(other_sign(S), "the other passed a {} sign", S) :- S = (stop; give_way).
&say(other_maneuver(straight), "the other went straight on").
&say(below(gap_s, X), "they passed the same place less than {} s apart", X).
&say(below(unbraked_gap_s, X), "had the other not slowed, the gap would have been under {} s", X).
&say(above(other_speed_kmh, X), "the other came at more than {} km/h", X).
&say(yields, "its road yields").
&say(other_yields, "the other's road yields").
&say(by_signs, "the signs hold").
&say(across, "it turned across the other's way").
&say(duty(sign), "a sign told it to give way").
&say(duty(roundabout), "it had to give way to traffic on the roundabout").
&say(duty(oncoming), "it had to give way to oncoming traffic").
&say(duty(red), "it had to give way while turning on red").
&say(perhaps_duty, "it had to give way unless the other had red").
&say(applies(give_way), "it met someone with the right of way").
&say(ahead, "it went ahead of the other").
&say(cut_in, "it cut in").
&say(violation(give_way), "it failed to give way").
&say(unclear(give_way, light), "the other's light is unknown, so it may have had the right of way").

#show applies/1.  #show violation/1.  #show unclear/2.
