% Germany.

country("Germany").
drive_on(right).

% A red light holds every movement, unless the signal has a green arrow plate.
law(no_turn_on_red).

% Where it has, the driver must stop first.
law(stop_before_turn_on_red).

% At amber, a driver who can stop safely must.
law(stop_at_amber).

#show country/1.  #show drive_on/1.  #show law/1.
