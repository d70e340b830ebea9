// The sensor-health view: what was corrected, each sensor's state, the lights and their lanes.

import { LIGHT_COLORS, drawSpans, drawTimeAxis, prepare } from "paint.js";
import { signalSpans } from "recording.js";
import { watch } from "state.js";
import { badge, byId, el, fill, percent, quiet, sentence, table, words } from "text.js";

const SHARES = /rate|error|share|probability|false_/;
const INTERVALS = { error_rate: ["error_low", "error_high"], lag_s: ["lag_low_s", "lag_high_s"] };
const PROSE_LENGTH = 40; // Columns with longer texts wrap.

export function hasHealth({ sensors, bindings, corrections }) {
  return sensors.length + bindings.length + corrections.length > 0;
}

function cell(column, value) {
  if (value == null) return column === "maneuver" ? "any" : "–";
  if (column === "fault" && value !== "none") return badge("caution", words(value));
  if (value === "inferred") return badge("inferred", value);
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number") return column === "maneuver" ? words(value) : String(value);
  if (column.endsWith("_s")) return `${Number(value.toFixed(2))} s`;
  return SHARES.test(column) ? percent(value) : String(Number(value.toFixed(3)));
}

/** A value, with its interval if the row has one. */
function cellWithInterval(column, row) {
  const ends = (INTERVALS[column] ?? []).map((end) => row[end]);
  const known = ends.length > 0 && ends.every((end) => end != null);
  const interval = known && `(${ends.map((end) => cell(column, end)).join(" to ")})`;
  return [cell(column, row[column]), interval && el("small", { className: "quiet" }, interval)];
}

/** Every column that holds anything, so that the analysis can add more. */
function wholeTable(rows) {
  const ends = Object.values(INTERVALS).flat();
  const names = Object.keys(rows[0]).filter(
    (name) => !ends.includes(name) && rows.some((row) => row[name] != null && row[name] !== ""),
  );
  const columns = names.map((name) => {
    const numeric = rows.some((row) => typeof row[name] === "number");
    const prose = rows.some((row) => row[name]?.length > PROSE_LENGTH);
    return {
      title: sentence(name.replace(/_s$/, "")),
      className: numeric ? "number" : prose ? "prose" : "",
    };
  });
  const cells = rows.map((row) => names.map((name) => cellWithInterval(name, row)));
  return el("div", { className: "wide" }, table(columns, cells));
}

function section(id, title, note, content) {
  return el("section", { id, className: "panel" }, el("h2", {}, title), quiet(note), content);
}

function drawHealth({ recording }) {
  const { corrections, sensors, faults, signals, bindings } = recording;
  const strips = signals.map((signal) => [el("span", {}, signal.id), el("canvas")]);
  fill(
    byId("health"),
    corrections.length > 0 &&
      section(
        "corrections",
        "Corrected or inferred",
        "The verdicts rest on these changes to the input.",
        el(
          "ul",
          {},
          corrections.map((text) => el("li", {}, text)),
        ),
      ),
    sensors.length > 0 &&
      section(
        "sensors",
        "Sensors",
        "Estimated from how well each agrees with the rules and the traffic, without ground truth. A positive lag means late timestamps.",
        wholeTable([...new Set([...faults, ...sensors])]),
      ),
    signals.length > 0 &&
      section(
        "signals",
        "Lights",
        "As the analysis used them, after any correction. Green is thin, red is thick, unknown is gray, and faint stretches are inferred.",
        el("div", { className: "strips" }, strips, el("span"), el("canvas")),
      ),
    bindings.length > 0 &&
      section(
        "bindings",
        "Which light governs which lane",
        "From the map or a table, or inferred from when traffic moves.",
        wholeTable(bindings),
      ),
  );
}

function drawStrips({ recording: { signals, duration } }) {
  byId("health")
    .querySelectorAll("canvas")
    .forEach((canvas, i) => {
      const { context, width, height } = prepare(canvas);
      if (i === signals.length) return drawTimeAxis(context, 0, duration || 1, width, 0);
      const xOf = (time) => (time / duration) * width;
      for (const span of signalSpans(signals[i], duration)) {
        context.globalAlpha = span.inferred && span.label !== "unknown" ? 0.35 : 1;
        const thickness = span.label === "green" ? height / 3 : height - 4;
        drawSpans(
          context,
          [span],
          xOf,
          (height - thickness) / 2,
          thickness,
          (light) => LIGHT_COLORS[light],
          () => "",
        );
      }
    });
}

export function mountHealth() {
  watch((s) => [s.recording], drawHealth);
  watch(
    (s) => [s.recording, s.view, s.size],
    (s) => s.view === "health" && drawStrips(s),
  );
}
