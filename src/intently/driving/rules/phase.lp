% Levels 1 and 3 of the hierarchy of intention: navigating a junction, and the phase of doing so.
% The subject is one road user on one visit to a junction.

#external on_wheels.        &say(on_wheels, "it is a vehicle or a cyclist").
#external motorized.        &say(motorized, "it is a motor vehicle").
#external on_junction_path. &say(on_junction_path, "it follows a path through a junction").
#external past_entry.       &say(past_entry, "its center is past the end of the inbound lane").
#external past_exit.        &say(past_exit, "its center is past the start of an outbound lane").
#external rolling.          &say(rolling, "it is rolling").
#external beside_lane.      &say(beside_lane, "it is beside the lanes rather than in one").

% A vehicle that stands beside the lanes, and was not seen to drive there, is not queuing.
parked :- motorized, beside_lane, not &once(rolling).

% Nor is one that has pulled over and stayed.
parked :- motorized, &held_for(beside_lane, 20), not &within(rolling, 20).

% Level 1.
navigating :- on_wheels, on_junction_path, not parked.

entered :- &once(past_entry).
cleared :- &once(past_exit).

% The approach lasts while it is on an inbound lane.
phase(approach) :- navigating, not entered, not cleared.

% It traverses the neutral area between the inbound and the outbound lanes.
phase(traverse) :- navigating, entered, not cleared.

% It exits along an outbound lane.
phase(exit) :- navigating, cleared.

% The phases come one at a time, and in order.
:- 2 { phase(P) }.
:- 'phase(traverse), phase(approach).
:- 'phase(exit), navigating, not phase(exit).

&say(parked, "it is parked").
&say(navigating, "it is navigating a junction").
&say(entered, "it has entered the junction").
&say(cleared, "it has cleared the junction").
&say(phase(approach), "it is approaching the junction").
&say(phase(traverse), "it is traversing the junction").
&say(phase(exit), "it is leaving the junction").

#show navigating/0.  #show parked/0.  #show phase/1.
