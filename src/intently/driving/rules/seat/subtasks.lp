% The ordered sub-tasks of a passage, each with the condition in the world that calls for it:
% stop, indicate, move_off, turn, give_way, resume, get_in_lane. What the driver must have perceived
% for each is in belief.lp. The subject is one road user on one visit to a junction.

#external phase(approach; traverse; exit).
#external maneuver(left; right; u_turn).
#external activity(wait_for_green; slow_for_red; wait_for_gap).
#external motion(stopped).
#external signals(left; right).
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
&say(signals(S), "it is indicating {}", S).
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
