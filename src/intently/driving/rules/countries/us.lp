% The United States, as most states have it. New York City forbids the turn on red, and a few states
% require a stop at amber.

country("the US").
drive_on(right).

% A driver may turn right on red, unless the signal says otherwise, after a full stop.
law(turn_on_red).
law(stop_before_turn_on_red).

% Amber only warns that red is coming.
law(go_at_amber).

#show country/1.  #show drive_on/1.  #show law/1.
