% The parts of a junction as its driver would name them, and what a driver can look at.

arm(own; left; opposite; right).
direction(inbound; outbound).

place(lane(A, D)) :- arm(A), direction(D).
place(crossing(A)) :- arm(A).
place(neutral_area).
place(unplaced).  % No part of this junction.

% `light` is the driver's own, and `leader` is the vehicle directly ahead.
target(ground(P); road_user(P)) :- place(P).
target(leader; light; other_light; sign; elsewhere).

&say(fixation(ground(lane(A, D))), "the driver looks at an {} lane of the {} arm", D, A).
&say(fixation(ground(crossing(A))), "the driver looks at the crossing of the {} arm", A).
&say(fixation(ground(neutral_area)), "the driver looks at the neutral area").
&say(fixation(ground(unplaced)), "the driver looks at a lane").
&say(fixation(road_user(lane(A, D))), "the driver looks at {} traffic on the {} arm", D, A).
&say(fixation(road_user(crossing(A))), "the driver looks at someone crossing the {} arm", A).
&say(fixation(road_user(neutral_area)), "the driver looks at traffic in the neutral area").
&say(fixation(road_user(unplaced)), "the driver looks at a road user").
&say(fixation(leader), "the driver looks at the vehicle ahead").
&say(fixation(light), "the driver looks at the light").
&say(fixation(other_light), "the driver looks at another road's light").
&say(fixation(sign), "the driver looks at a sign").
&say(fixation(elsewhere), "the driver looks at nothing that is outlined").
