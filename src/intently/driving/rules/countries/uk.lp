% The United Kingdom.

country("the UK").
drive_on(left).

% A red light holds every movement, unless the signal says otherwise.
law(no_turn_on_red).

% At amber, a driver who can stop safely must.
law(stop_at_amber).

#show country/1.  #show drive_on/1.  #show law/1.
