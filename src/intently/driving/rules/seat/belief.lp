% The world as the driver believes it, which is what the driver has looked at, beside the real one.
% The subject is one driver on one visit to a junction.
%
% Nothing is held against a driver while the gaze is lost, or about what is not outlined.

#const stale_s = 6.   % A light not looked at for this long may show anything.
#const grace_s = 1.   % The time that a driver is given to notice.
#const warn_mps2 = 1. % A warning is due once stopping at the line takes this much braking.

color(red; red_amber; green; amber; off).
kind(vehicle; cyclist; pedestrian).

% Where a lane has several signs, the first of these is the one reported.
rank(stop, 1; give_way, 2; no_entry, 3; no_left_turn, 4; no_right_turn, 5; no_u_turn, 6).
rank(roundabout, 7; priority, 8; speed_limit, 9).

#external phase(approach).
#external maneuver(left; right; u_turn).
#external light(C) : color(C).
#external subtask(stop; indicate; move_off; turn; give_way; resume; get_in_lane).
#external sign(K) : rank(K, _).
#external sign_in_view(K) : rank(K, _).
#external gaze_on_sign(K) : rank(K, _).
#external on_course_for(K) : kind(K).
#external looks_at(light; sign; traffic; outbound).
#external looked_at(leftward; rightward; outbound).
#external motion(stopped).
#external above(braking_to_stop_mps2, warn_mps2).
#external watched.          &say(watched, "the gaze was observed in the last half second").
#external light_in_view.    &say(light_in_view, "the light is in view").
#external hazard_looked_at. &say(hazard_looked_at, "the driver looked at it in the last 4 s").
#external brake_released.   &say(brake_released, "the brake is released").
#external slowing.          &say(slowing, "it is slowing").
#external rolling.          &say(rolling, "it is rolling").

unwatched :- not watched.
away_from_light :- watched, not looks_at(light).
reads_light(C) :- looks_at(light), light(C).

% The driver believes the light to show what it did at the last look, until that goes stale.
believed_light(C) :- &since(away_from_light, reads_light(C)), &within(looks_at(light), stale_s),
                     color(C).

% With no recent look, the driver does not know.
believed_light(unknown) :- phase(approach), light_in_view, &held_for(away_from_light, stale_s).
believed_light(unknown) :- phase(approach), light_in_view, watched, not &once(looks_at(light)),
                           not &once(light_unwatched).
light_unwatched :- light_in_view, unwatched.

% A sign that has been seen is remembered for the passage.
reads_sign(K) :- looks_at(sign), gaze_on_sign(K).
sign_seen(K) :- sign(K), &once(reads_sign(K)).
sign_unwatched(K) :- sign_in_view(K), unwatched.
sign_missed(K) :- sign(K), &once(sign_in_view(K)), not sign_seen(K), not &once(sign_unwatched(K)).

posted_sign(K) :- sign(K), rank(K, N), not sign(J) : rank(J, M), M < N.
believed_sign(K) :- sign_seen(K), rank(K, N), not sign_seen(J) : rank(J, M), M < N.

% A road user on a collision course is in the driver's world if it was looked at lately.
hazard(K) :- on_course_for(K), rolling.
believed_hazard(K) :- hazard(K), hazard_looked_at.

must_brake :- phase(approach), above(braking_to_stop_mps2, warn_mps2), not slowing.
red_unseen :- light(red), light_in_view, away_from_light, not believed_light(red),
              not believed_light(red_amber).

% The light has turned red since the driver last looked.
oversight(unseen_light, changed) :- red_unseen, must_brake, believed_light(green).

% The driver has not looked at the light, which has been red for a while.
oversight(unseen_light, red) :- &held_for(red_unseen, grace_s), must_brake, believed_light(unknown).

% The driver has not looked at a sign that calls for braking.
oversight(unseen_sign, K) :- sign_missed(K), must_brake, not signaled, K = (stop; give_way).
signaled :- light(C), C != off.

% The driver is heading for a road user without having looked at it.
hazard_unseen(K) :- hazard(K), not hazard_looked_at, not slowing, not &within(unwatched, 4).
oversight(unseen_road_user, K) :- &held_for(hazard_unseen(K), "0.3"), kind(K).

% Each warning is given once in a passage.
overlooked(R) :- oversight(R, _).
warned(R) :- &once(overlooked(R)), R = (unseen_light; unseen_sign; unseen_road_user).
warn(R, D) :- oversight(R, D), not 'warned(R).

% What the driver must have perceived for each sub-task of tracking.lp.
meant_to_stop :- motion(stopped), not brake_released.
perceived :- subtask(stop), believed_light(red; red_amber; amber).
perceived :- subtask(indicate).
perceived :- subtask(move_off), &once(meant_to_stop).
perceived :- subtask(turn), maneuver(left), looked_at(leftward).
perceived :- subtask(turn), maneuver(right), looked_at(rightward).
perceived :- subtask(turn), maneuver(u_turn), looked_at(leftward; rightward).
perceived :- subtask(give_way), &within(looks_at(traffic), 4).
perceived :- subtask(resume), &within(looks_at(traffic), 4).
perceived :- subtask(resume), &within(looks_at(outbound), 4).
perceived :- subtask(get_in_lane), looked_at(outbound).

perception(met) :- perceived, watched.
perception(unmet) :- subtask(_), not perceived, not &within(unwatched, stale_s).

&say(warn(unseen_light, changed), "you have not seen that the light turned red").
&say(warn(unseen_light, red), "you have not seen the red light").
&say(warn(unseen_sign, stop), "you have not seen the stop sign").
&say(warn(unseen_sign, give_way), "you have not seen the give-way sign").
&say(warn(unseen_road_user, K), "you have not seen the {} in your path", K).

&say(phase(approach), "it is approaching the junction").
&say(maneuver(M), "its maneuver is {}", M).
&say(light(C), "its light is {}", C).
&say(subtask(T), "its task is: {}", T).
&say(sign(K), "its lane has a {} sign", K).
&say(sign_in_view(K), "the {} sign is in view", K).
&say(gaze_on_sign(K), "the gaze is on the {} sign", K).
&say(on_course_for(K), "at these velocities it meets a {} within 3 s", K).
&say(looks_at(X), "the driver looks at the {}", X) :- X = (light; sign; traffic).
&say(looks_at(outbound), "the driver looks at an outbound lane").
&say(looked_at(X), "the driver has looked {}", X) :- X = (leftward; rightward).
&say(looked_at(outbound), "the driver has looked at an outbound lane").
&say(motion(stopped), "it is stopped").
&say(above(braking_to_stop_mps2, X), "stopping at the line would take more than {} m/s²", X).
&say(unwatched, "the gaze is lost").
&say(light_unwatched, "the gaze is lost with the light in view").
&say(sign_unwatched(K), "the gaze is lost with the {} sign in view", K).
&say(away_from_light, "the driver looks elsewhere than at the light").
&say(reads_light(C), "the driver sees the light at {}", C).
&say(believed_light(C), "the driver believes the light is {}", C) :- color(C).
&say(believed_light(unknown), "the driver does not know what the light shows").
&say(reads_sign(K), "the driver reads the {} sign", K).
&say(sign_seen(K), "the driver has seen the {} sign", K).
&say(sign_missed(K), "the driver has not looked at the {} sign", K).
&say(believed_sign(K), "the driver knows of the {} sign", K).
&say(hazard(K), "a {} is in its path", K).
&say(believed_hazard(K), "the driver knows of the {} in its path", K).
&say(hazard_unseen(K), "the driver has not looked at the {} in its path", K).
&say(must_brake, "it would have to brake for the line, and is not").
&say(red_unseen, "the light is red, and the driver has not seen it so").
&say(signaled, "a light governs it").
&say(oversight(unseen_light, D), "the driver has overlooked the red light").
&say(oversight(unseen_sign, K), "the driver has overlooked the {} sign", K).
&say(oversight(unseen_road_user, K), "the driver has overlooked a {}", K).
&say(overlooked(R), "the driver has overlooked something").
&say(warned(R), "the driver has been warned").
&say(meant_to_stop, "the driver has stopped on purpose").
&say(perceived, "the driver has perceived what the task needs").
&say(perception(unmet), "the driver has not perceived what the task needs").

#show believed_light/1.  #show posted_sign/1.  #show believed_sign/1.
#show hazard/1.  #show believed_hazard/1.  #show perception/1.  #show overlooked/1.  #show warn/2.
