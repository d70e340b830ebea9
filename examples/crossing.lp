% A car at a traffic light. The camera that reads the light makes mistakes.

% The tracker says when the car is over the stop line.
#external crossing.

% The light cycles, and keeps a color for several seconds.
1 { light(red; green; amber) } 1.
&rate(light(green), light(amber), "0.05").
&rate(light(amber), light(red), "0.3").
&rate(light(red), light(green), "0.05").

{ stopped }.
&persist(stopped, "0.1").
&sensor(standstill, stopped, "0.05", "0.05", "0.5").

% Physics is a constraint: a car that stands still does not cross.
:- stopped, crossing.

% A car that has stood at a red light for two seconds is waiting for green.
waiting :- &held_for(stopped, 2), light(red).

% Law is derived: crossing on red is possible, and stays on the record.
ran_red :- crossing, light(red).
ran_red :- 'ran_red.

&say(light(C), "the light is {}", C).
&say(stopped, "the car stands").
&say(crossing, "the car crosses the stop line").
&say(waiting, "the car waits for green").
&say(ran_red, "the car ran a red light").

#show light/1.  #show waiting/0.  #show ran_red/0.
