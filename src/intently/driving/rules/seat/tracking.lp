% Tracking behaviors, which a driver keeps up without thinking; lane changes; and then sub-tasks.
% The subject is one road user, on a visit to a junction or on the road between two.

side(left; right).

#external on_wheels.     &say(on_wheels, "it is a vehicle or a cyclist").
#external rolling.       &say(rolling, "it is rolling").
#external in_lane.       &say(in_lane, "it is in a traffic lane, outside the neutral area").
#external leader_near.   &say(leader_near, "it is within three seconds of the vehicle ahead").
#external losing_speed.  &say(losing_speed, "it is losing speed").
#external signals(S) : side(S).
#external goes_across(S) : side(S).  % Read in hindsight only; those below are read live only.
#external drifts(S) : side(S).  #external moves_out(S) : side(S).
#external nears_line(S) : side(S).  #external crosses(S) : side(S).

% In hindsight, a lane change lasts from the start of the drift that led into the next lane.
lane_change(S) :- goes_across(S).

% Live, it shows once a move toward the next lane is about to take the vehicle over the line.
begins(S) :- moves_out(S), nears_line(S).

% With the indicator on, the move itself is enough.
begins(S) :- moves_out(S), signals(S).

% A change too gentle to foresee shows as the vehicle crosses the line.
begins(S) :- drifts(S), crosses(S).

% It lasts as long as the drift does.
lane_change(S) :- &since(drifts(S), begins(S)), side(S).

keeping_lane :- rolling, in_lane, not lane_change(_).
following :- on_wheels, rolling, leader_near.
slowing :- on_wheels, rolling, losing_speed.

&say(drifts(S), "it is drifting {} across its lane", S).
&say(moves_out(S), "it is leaving the middle of its lane for one on its {}", S).
&say(nears_line(S), "at this rate it reaches the {} line within 1.5 s", S).
&say(signals(S), "it is indicating {}", S).
&say(crosses(S), "its center crosses into the lane on its {}", S).
&say(goes_across(S), "its drift takes it into the lane on its {}", S).
&say(begins(S), "it begins to move over to the {}", S).
&say(lane_change(S), "it intends to change to the lane on its {}", S).
&say(keeping_lane, "it is keeping its lane").
&say(following, "it is following the vehicle ahead").
&say(slowing, "it is slowing").

#show lane_change/1.  #show keeping_lane/0.  #show following/0.  #show slowing/0.

% The ordered sub-tasks of a passage, each with the condition in the world that calls for it:
% stop, indicate, move_off, turn, give_way, resume, get_in_lane. What the driver must have perceived
% for each is in belief.lp.

#external phase(approach; traverse; exit).
#external maneuver(left; right; u_turn).
#external activity(wait_for_green; slow_for_red; wait_for_gap).
#external motion(stopped).
#external near_line.      &say(near_line, "it is within 30 m of the line").
#external near_exit.      &say(near_exit, "it is within 20 m of the neutral area").
#external shared_lane.    &say(shared_lane, "its lane leads more than one way").
#external picking_up.     &say(picking_up, "it is gaining speed, and has not caught up with a leader").

turns :- maneuver(_).

% A red light ahead calls for a stop.
subtask(stop) :- activity(wait_for_green).
subtask(stop) :- activity(slow_for_red).

stood_at_light :- subtask(stop), motion(stopped).

% After the stop it gathers speed, until it has that of the vehicle ahead.
subtask(move_off) :- phase(approach), &once(stood_at_light), picking_up, not subtask(stop).

% Where the lane does not show which way it goes, the indicator must.
indicator_due :- turns, near_line, shared_lane.
indicator_due :- maneuver(S), signals(S).

subtask(indicate) :- phase(approach), indicator_due, not subtask(stop), not subtask(move_off).

% If its way across will not be clear, it holds back.
subtask(give_way) :- phase(traverse), activity(wait_for_gap).

% Once the way is clear, it gathers speed again.
subtask(resume) :- phase(traverse), &once(subtask(give_way)), not activity(wait_for_gap).

% Until then, it steers through the neutral area.
subtask(turn) :- phase(traverse), turns, not &once(subtask(give_way)).

% Over the threshold of the new road, it settles into a lane.
subtask(get_in_lane) :- phase(exit), turns, near_exit.

&say(phase(approach), "it is approaching the junction").
&say(phase(traverse), "it is traversing the junction").
&say(phase(exit), "it is leaving the junction").
&say(maneuver(S), "it intends to turn {}", S) :- S = (left; right).
&say(maneuver(u_turn), "it intends to make a U-turn").
&say(activity(wait_for_green), "it is waiting for green").
&say(activity(slow_for_red), "it is slowing for the red light").
&say(activity(wait_for_gap), "it is waiting for a clear exit").
&say(motion(stopped), "it is stopped").
&say(turns, "it intends to turn").
&say(stood_at_light, "it stands at the light").
&say(indicator_due, "its turn is to be indicated").
&say(subtask(stop), "its task is to stop").
&say(subtask(indicate), "its task is to indicate").
&say(subtask(move_off), "its task is to move off").
&say(subtask(turn), "its task is to turn").
&say(subtask(give_way), "its task is to give way").
&say(subtask(resume), "its task is to resume its crossing").
&say(subtask(get_in_lane), "its task is to get in lane").

#show subtask/1.
