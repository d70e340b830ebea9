% Level 2 of the hierarchy of intention where there is no lane map.
% Nothing says where the junctions are, so a turn is known by its shape, and the rest is straight on.
%
% The readings describe the bend at hand. Live, that is as much of it as has been driven. In
% hindsight it is the whole bend, from a few seconds before it begins.

way(left; right; straight; u_turn).
side(left; right).

#external on_wheels.
#external hindsight.
#external swings(left; right).
#external tight.
#external doubles_back.

% A bend in the road is wide. One that is tight, and goes far around, is a turn.
turning(S) :- on_wheels, swings(S), tight, not doubles_back.

% A turn that comes back the way it went is a U-turn.
turning(u_turn) :- on_wheels, tight, doubles_back.

% Before a turn is plain, the driver may already intend it. A model's evidence enters here.
1 { intends(M) : way(M) } 1 :- on_wheels, not hindsight, not turning(_).

% With no model, these signs of a turn count instead.
&sensor(veers_left, intends(left), "0.017", "0.5").
&sensor(veers_right, intends(right), "0.017", "0.5").
&sensor(indicates_left, intends(left), "0.01", "0.3").
&sensor(indicates_right, intends(right), "0.01", "0.3").

% Live, that shape may yet be a sharp bend in the road, or a slip of the GPS.
{ only_a_bend } :- turning(S), side(S), not hindsight.
maneuver(straight) :- only_a_bend.

% Otherwise, a turn that is being driven settles the maneuver.
maneuver(M) :- turning(M), not only_a_bend.

% Until then, the maneuver is the one intended.
maneuver(M) :- intends(M).

% In hindsight, a vehicle that made no turn went straight on.
maneuver(straight) :- on_wheels, hindsight, not turning(_).

&say(on_wheels, "it is a vehicle or a cyclist").
&say(hindsight, "the rest of its track is known").
&say(swings(S), "its heading swings 40 degrees or more to the {}", S) :- side(S).
&say(tight, "the bend's radius falls below 30 m").
&say(doubles_back, "its heading swings 150 degrees or more").
&say(turning(S), "its track makes a {} turn", S) :- side(S).
&say(turning(u_turn), "its track makes a U-turn").
&say(only_a_bend, "it only follows the road").
&say(intends(M), "the evidence so far favors {}", M) :- way(M).
&say(maneuver(S), "it intends to turn {}", S) :- side(S).
&say(maneuver(straight), "it intends to go straight on").
&say(maneuver(u_turn), "it intends to make a U-turn").

#show maneuver/1.  #show turning/1.
