// The selected road user in words: its verdicts, its state at this moment, and the reasons.

import { levelsOf } from "levels.js";
import { labelAt } from "recording.js";
import { showFinding, watch } from "state.js";
import { badge, byId, el, fill, percent, quiet, seconds, sentence, words } from "text.js";

const VERDICT_ORDER = ["violated", "warning", "cannot_judge", "complied"];
const VERDICT_SIGNS = { violated: "✕", warning: "!", cannot_judge: "?", complied: "✓" };
const MOST_CHIPS = 24;

/** Nested lists, in which each line supports the nearest shallower one above it. */
function reasonTree(lines) {
  const root = el("div");
  const open = [{ depth: -Infinity, node: root }];
  for (const { depth, text, place, rule } of lines) {
    while (open.at(-1).depth >= depth) open.pop();
    const parent = open.at(-1);
    parent.list ??= parent.node.appendChild(el("ul", { className: "reasons" }));
    const node = el(
      "li",
      {},
      text,
      place && el("code", { className: "place", title: place }, place.split(/[\\/]/).at(-1)),
      rule && el("code", { className: "rule" }, rule),
    );
    parent.list.append(node);
    open.push({ depth, node });
  }
  return root;
}

function chip(finding, current) {
  const { verdict, rule, time_s } = finding;
  const title = `${sentence(verdict)} at ${seconds(time_s)}`;
  return el(
    "button",
    {
      className: `badge ${verdict}`,
      title,
      ariaCurrent: finding === current,
      onclick: () => showFinding(finding),
    },
    `${VERDICT_SIGNS[verdict]} ${words(rule)}`,
  );
}

function drawWho({ track, finding }) {
  if (!track)
    return fill(
      byId("who"),
      quiet("Select a road user on the map, or a finding, to see what it intends and why."),
    );
  const rank = ({ verdict }) => VERDICT_ORDER.indexOf(verdict);
  const findings = track.findings.toSorted((a, b) => rank(a) - rank(b));
  const hadFocus = byId("who").contains(document.activeElement);
  fill(
    byId("who"),
    el("h2", {}, track.id),
    quiet(`${sentence(track.kind)}, seen from ${seconds(track.start)} to ${seconds(track.end)}`),
    el(
      "div",
      { className: "chips" },
      findings.slice(0, MOST_CHIPS).map((each) => chip(each, finding)),
      findings.length > MOST_CHIPS && badge("", `and ${findings.length - MOST_CHIPS} more`),
    ),
  );
  if (hadFocus) byId("who").querySelector('[aria-current="true"]')?.focus();
}

function drawVerdict({ recording, finding }) {
  if (!finding) return fill(byId("verdict"));
  const { verdict, rule, time_s, probability, reason, explanation } = finding;
  const judged = verdict !== "cannot_judge" && probability != null;
  fill(
    byId("verdict"),
    el("h3", {}, `${sentence(rule)} at ${seconds(time_s)}`, badge(verdict, sentence(verdict))),
    reason && el("p", {}, reason),
    judged && quiet(`Probability of a violation: ${percent(probability)}`),
    reasonTree(recording.explanation(explanation)),
  );
}

function chancesAt({ chances }, row) {
  return Object.entries(chances)
    .map(([maneuver, column]) => [maneuver, Math.round(100 * column[row])])
    .filter(([, share]) => share > 0)
    .sort((a, b) => b[1] - a[1])
    .map(([maneuver, share]) => `${words(maneuver)} ${share === 100 ? ">99" : share}%`)
    .join(", ");
}

function factsAt(recording, row) {
  const { frames, labels } = recording;
  const levels = levelsOf(recording).flatMap(({ column, title, runs, textOf }) => {
    const label = labelAt(runs, row);
    let text = label === undefined ? "–" : textOf(label);
    if (column === "navigating" && label === "true")
      text += ` ${labelAt(labels.junction, row) ?? ""}`;
    const chances = column === "maneuver" ? [["Probability", chancesAt(frames, row) || "–"]] : [];
    return [[title, text], ...chances];
  });
  const speed = frames.speed[row];
  return [
    ...levels,
    ["Speed", isNaN(speed) ? "–" : `${Math.round(speed * 3.6)} km/h`],
    ...(labels.lane.names.length ? [["Lane", labelAt(labels.lane, row) ?? "–"]] : []),
  ];
}

function drawMoment({ recording, track, time }) {
  if (!track) return fill(byId("moment"));
  const pose = recording.poseAt(track, time);
  if (!pose) return fill(byId("moment"), quiet(`Not in the recording at ${seconds(time)}.`));
  const lastSeen =
    !pose.observed && badge("caution", `last seen at ${seconds(recording.frames.time[pose.row])}`);
  const facts = factsAt(recording, pose.row).map(([name, text]) => [
    el("dt", {}, name),
    el("dd", {}, text),
  ]);
  fill(
    byId("moment"),
    el("h3", {}, `At ${seconds(time)} `, lastSeen),
    el("dl", { className: "facts" }, facts),
  );
}

function explanationNow({ recording, track, time }) {
  const row = track ? recording.rowAt(track, time) : -1;
  return row < 0 ? undefined : labelAt(recording.explanations.ofFrames, row);
}

function drawWhy(shown) {
  const lines = shown.recording.explanation(explanationNow(shown));
  fill(byId("why"), lines.length > 0 && [el("h3", {}, "Why"), reasonTree(lines)]);
}

export function mountInspector() {
  watch((s) => [s.track, s.finding], drawWho);
  watch((s) => [s.finding], drawVerdict);
  watch((s) => [s.track, s.playing ? seconds(s.time) : s.time], drawMoment);
  watch((s) => [s.recording, explanationNow(s)], drawWhy);
}
