% A level crossing with a barrier, and thirteen sensors of which some may be faulty.

% A train comes near, passes, and is away again.
1 { train(away; near; passing) } 1.
&rate(train(away), train(near), "0.02").
&rate(train(near), train(passing), "0.05").
&rate(train(passing), train(away), "0.1").

% The warning is on unless the train is away.
warning :- not train(away).

% The barrier closes during the warning, before the train passes.
{ closed }.
&persist(closed, "0.05").
:- closed, not warning.
:- train(passing), not closed.

% One road user at a time is on the crossing, and none while it is closed.
0 { user(car; pedestrian) } 1.
&persist(user(K), "0.1").
occupied :- user(K).
:- occupied, closed.

% No rule ties the weather to anything.
{ rain }.

&sensor(track_circuit, warning, "0.02", "0.02").
&sensor(lamp, warning, "0.02", "0.02").
&sensor(bell, warning, "0.02", "0.02").
&sensor(axle_counter, train(passing), "0.02", "0.02").
&sensor(train_camera, train(passing), "0.02", "0.02").
&sensor(barrier_switch, closed, "0.02", "0.02").
&sensor(barrier_camera, closed, "0.02", "0.02").
&sensor(radar, occupied, "0.02", "0.02").
&sensor(light_beam, occupied, "0.02", "0.02").
&sensor(loop, user(car), "0.02", "0.02").
&sensor(car_camera, user(car), "0.02", "0.02").
&sensor(person_camera, user(pedestrian), "0.02", "0.02").
&sensor(rain_gauge, rain, "0.02", "0.02").

#show train/1.  #show closed/0.  #show user/1.
