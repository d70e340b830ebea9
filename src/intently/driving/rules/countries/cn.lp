% Mainland China.

country("China").
drive_on(right).

% A driver may turn right on red without stopping, unless the signal is an arrow.
law(turn_on_red).

% At amber, a driver who can stop safely must.
law(stop_at_amber).

#show country/1.  #show drive_on/1.  #show law/1.
