% Warnings, before the act. The subject is one driver on one visit to a junction, frame by frame.
%
% They are about what the driver means to do: which way to go, and whether to stop. How the car is
% being kept in its lane or behind the one ahead is reflex, and words would only distract from it.

#const signal_m = 10.
#const off_m = 2.
#const hard_braking_mps2 = 5.

side(left; right).
way(left; right; straight).
rule(wrong_way; forbidden_turn; wrong_lane; red_light; stop_sign).

#external phase(approach; traverse).
#external drive_on(S) : side(S).
#external indicating(S) : side(S).
#external banned(S) : side(S).
#external no_entry(M) : way(M).
#external unlinked(M) : way(M).
#external one_way_against(M) : way(M).
#external inferred(M) : way(M).
#external maneuver(M) : side(M).
#external sign(stop).
#external light(red; off; unknown).
#external motorized.   &say(motorized, "it is a motor vehicle").
#external rolling.     &say(rolling, "it is rolling").
#external red_overdue. &say(red_overdue, "the red has lasted longer than any before it").
#external roundabout.  &say(roundabout, "the junction is a roundabout").

#external below(to_line_m, signal_m).
#external below(to_line_m, -4).
#external above(off_lane_m(M), off_m) : way(M).
#external above(path_lead(S), (1; 6)) : side(S).
#external above(path_lead(straight), 8).
#external above(steering_deg_per_s(S), 10) : side(S).
#external above(braking_to_stop_mps2, hard_braking_mps2).
#external below(acceleration_mps2, 0).
#external above(speed_kmh, 20).

at_junction :- motorized, rolling, not roundabout, phase(approach), below(to_line_m, signal_m).
at_junction :- motorized, rolling, not roundabout, phase(traverse).

% This near the line, an indicator announces a turn rather than a change of lane.
about_to(S) :- at_junction, phase(approach), indicating(S), side(S).

committed :- at_junction, below(to_line_m, -4).

% It has begun to steer into the turn. `path_lead` is how much better that way fits than the next.
about_to(S) :- committed, above(steering_deg_per_s(S), 10), above(path_lead(S), 1).

% Its course fits that way far better than any other.
about_to(S) :- committed, above(path_lead(S), 6).

% A turn may begin late, so going straight on takes more to show.
about_to(straight) :- committed, above(path_lead(straight), 8).

% The lane that it entered from is remembered through the junction.
out_of_lane(M) :- phase(approach), above(off_lane_m(M), off_m).
out_of_lane(M) :- phase(traverse), 'out_of_lane(M), way(M).

closed(M) :- banned(M).
closed(M) :- no_entry(M).
closed(M) :- unlinked(M), not one_way_against(M), not inferred(M).

danger(wrong_way, M) :- about_to(M), one_way_against(M), not inferred(M).
danger(forbidden_turn, M) :- about_to(M), closed(M).
danger(wrong_lane, M) :- about_to(M), out_of_lane(M), not closed(M), not inferred(M).

not_stopping :- motorized, phase(approach), above(speed_kmh, 20), not below(acceleration_mps2, 0),
                above(braking_to_stop_mps2, hard_braking_mps2).

% Some countries allow a curb-side turn on red.
near_side_turn :- maneuver(S), drive_on(S).

% A red that outlasts all earlier ones may be a stuck log.
danger(red_light, stop) :- not_stopping, light(red), not red_overdue, not near_side_turn.
danger(stop_sign, stop) :- not_stopping, sign(stop), light(off).
danger(stop_sign, stop) :- not_stopping, sign(stop), light(unknown).

% Each warning is given once in a passage.
warned(R) :- danger(R, _).
warned(R) :- 'warned(R), rule(R).
warn(R, M) :- danger(R, M), not 'warned(R).

&say(warn(wrong_way, S), "you are about to turn the wrong way into a one-way street") :- side(S).
&say(warn(wrong_way, straight), "you are about to drive the wrong way into a one-way street").
&say(warn(forbidden_turn, S), "you may not turn {} here", S) :- side(S).
&say(warn(forbidden_turn, straight), "you may not go straight on here").
&say(warn(wrong_lane, S), "you are in the wrong lane to turn {}", S) :- side(S).
&say(warn(wrong_lane, straight), "you are in the wrong lane to go straight on").
&say(warn(red_light, stop), "you are about to run a red light").
&say(warn(stop_sign, stop), "you are about to run a stop sign").

&say(phase(approach), "it is approaching the junction").
&say(phase(traverse), "it is traversing the junction").
&say(light(C), "its light is {}", C) :- C = (red; off; unknown).
&say(sign(stop), "it has a stop sign ahead").
&say(indicating(S), "it is indicating {}", S) :- side(S).
&say(banned(S), "a sign forbids turning {}", S) :- side(S).
&say(no_entry(M), "going {} leads past a no-entry sign", M) :- way(M).
&say(unlinked(M), "no lane of its road leads {}", M) :- way(M).
&say(one_way_against(M), "going {} leads against a one-way street", M) :- way(M).
&say(inferred(M), "the way {} is inferred from traffic", M) :- way(M).
&say(below(to_line_m, signal_m), "its front is less than {} m before the line", signal_m).
&say(below(to_line_m, -4), "its front is more than 4 m past the line").
&say(committed, "it has driven into the junction").
&say(above(off_lane_m(M), X), "it is more than {} m from a lane for going {}", X, M).
&say(above(path_lead(M), X), "its course fits going {} best, by more than {}", M, X).
&say(above(steering_deg_per_s(S), X), "it is steering {} at more than {}° a second", S, X).
&say(above(braking_to_stop_mps2, X), "stopping at the line would take more than {} m/s²", X).
&say(below(acceleration_mps2, X), "it is braking").
&say(above(speed_kmh, X), "it is moving at more than {} km/h", X).
&say(at_junction, "it is at the junction").
&say(about_to(M), "it is about to go {}", M) :- way(M).
&say(out_of_lane(M), "it is not in a lane for going {}", M) :- way(M).
&say(closed(M), "the way {} is closed", M) :- way(M).
&say(not_stopping, "it shows no sign of stopping").
&say(near_side_turn, "it intends to turn toward the curb side").
&say(danger(R, M), "it is about to break the {} rule", R).
&say(warned(R), "it has been warned of the {} rule", R).

#show warn/2.
