% One traffic light. The evidence is its log or, where there is none, the traffic that it governs.

color(red; red_amber; green; amber; off).

% A light shows one thing at a time. Off is dark or flashing.
1 { light(C) : color(C) } 1.

% Red lasts about half a minute. Some countries show red with amber for a second before green.
&rate(light(red), light(red_amber), "0.015").
&rate(light(red), light(green), "0.015").
&rate(light(red_amber), light(green), "0.8").

% Green ends in about three seconds of amber, except at lights for pedestrians.
&rate(light(green), light(amber), "0.04").
&rate(light(green), light(red), "0.005").
&rate(light(amber), light(red), "0.33").

% Any other change is rare, but a log that insists on one is believed.
&persist(light(C), "0.0004") :- color(C).

&say(light(red), "the light is red").
&say(light(red_amber), "the light is red and amber").
&say(light(green), "the light is green").
&say(light(amber), "the light is amber").
&say(light(off), "the light is off").

#show light/1.
