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
