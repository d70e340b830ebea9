% A SUMO network in no known country. The network gives the driving side.

country("the SUMO network").

% The network marks each link that may be taken on red, after a stop. The others may not.
law(no_turn_on_red).
law(stop_before_turn_on_red).

% At amber, a driver who can stop safely must.
law(stop_at_amber).

#show country/1.  #show law/1.
