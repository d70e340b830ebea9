% The feature hierarchy: being at a part, or looking at it, is being at or looking at each whole
% that holds it. The subject is one driver on one visit to a junction.

#include "places.lp".

#external position(P) : place(P).
#external fixation(T) : target(T).
#external gaze_aside(left; right).

part_of(lane(A, D), road(A)) :- arm(A), direction(D).
part_of(crossing(A), road(A)) :- arm(A).
part_of(road(A), junction) :- arm(A).
part_of(neutral_area, junction).

% Coarser groups: by side, and by which way the traffic goes.
part_of(road(left), leftward).
part_of(road(right), rightward).
part_of(road(own), driverward).
part_of(lane(A, D), D) :- arm(A), direction(D).

at(P) :- position(P), P != unplaced.
at(Whole) :- at(Part), part_of(Part, Whole).

% A look at a road user is also a look at where it is.
looks_at(P) :- fixation(ground(P)), P != unplaced.
looks_at(P) :- fixation(road_user(P)), P != unplaced.
looks_at(traffic) :- fixation(road_user(_)).
looks_at(traffic) :- fixation(leader).
looks_at(T) :- fixation(T), T = (leader; light; other_light; sign).
looks_at(Whole) :- looks_at(Part), part_of(Part, Whole).

% Gaze that stays well to one side is a look that way, whatever it falls on.
looks_at(leftward) :- &held_for(gaze_aside(left), "0.15").
looks_at(rightward) :- &held_for(gaze_aside(right), "0.15").

% History: each feature has a twin that holds from the first time it does.
spot(X) :- place(X), X != unplaced.
spot(X) :- part_of(_, X).
sight(X) :- spot(X).
sight(traffic; leader; light; other_light; sign).
was_at(X) :- &once(at(X)), spot(X).
looked_at(X) :- &once(looks_at(X)), sight(X).

&say(fixation(T), "the look rests on: {}", T).
&say(at(X), "it is at: {}", X).
&say(was_at(X), "it has been at: {}", X).
&say(looks_at(X), "the driver looks at: {}", X).
&say(looked_at(X), "the driver has looked at: {}", X).
&say(gaze_aside(S), "the gaze is well to the {}", S).

#show at/1.  #show was_at/1.  #show looks_at/1.  #show looked_at/1.
