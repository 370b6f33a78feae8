// Plots of weekly counts, and bars of shares.

import { h, svg } from "../dom.js";
import { number } from "./words.js";

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [340, 170, 38, 10, 22];

/**
 * @param {string} title
 * @param {string} meaning
 * @param {Week[]} weeks
 * @param {"total" | "uses" | "stale"} measure A total is drawn as an area, and the others as bars.
 */
export function weeklyPlot(title, meaning, weeks, measure) {
  const values = weeks.map((week) => week[measure]);
  const top = roundUp(Math.max(...values));
  const step = (WIDTH - LEFT) / weeks.length;
  const x = (/** @type {number} */ place) => LEFT + step * place;
  const y = (/** @type {number} */ value) => TOP + (HEIGHT - TOP - BOTTOM) * (1 - value / top);
  const date = (/** @type {Week} */ { start }) =>
    new Date(start).toLocaleDateString("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });

  const scale = [0, top / 2, top].map((value) => [
    svg("line", { x1: LEFT, x2: WIDTH, y1: y(value), y2: y(value) }),
    svg(
      "text",
      { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" },
      value.toLocaleString("en", { notation: "compact" }),
    ),
  ]);
  const dates = weeks.map(
    (week, place) =>
      place % 6 === 0 && svg("text", { x: x(place), y: HEIGHT - 5, "text-anchor": "middle" }, date(week)),
  );
  const line = values.map((value, place) => `${x(place + 0.5)},${y(value)}`).join(" ");
  const area = measure === "total" && [
    svg("polygon", { points: `${x(0.5)},${y(0)} ${line} ${x(weeks.length - 0.5)},${y(0)}` }),
    svg("polyline", { points: line }),
  ];
  const bars = weeks.map((week, place) => {
    const box = { x: x(place + 0.15), width: 0.7 * step, y: y(values[place]), height: y(0) - y(values[place]), rx: 2 };
    return svg("rect", box, svg("title", {}, `Week of ${date(week)}: ${number(values[place])}`));
  });
  const label = `${title}, by week. The last four are ${values.slice(-4).join(", ")}.`;
  const plot = svg(
    "svg",
    { class: measure, viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label },
    scale,
    dates,
    area,
    bars,
  );
  return h("section", { class: "card plot" }, h("h2", {}, title), h("p", { class: "hint" }, meaning), plot);
}

/**
 * @param {[string, number][]} parts Each a tone and its amount.
 * @param {number} whole
 */
export function shares(parts, whole) {
  const segments = parts.map(([tone, amount]) => {
    const segment = h("i", { class: tone });
    segment.style.width = `${(100 * amount) / (whole || 1)}%`;
    return amount > 0 && segment;
  });
  return h("span", { class: "shares" }, segments);
}

/** The top of a scale, whose half is a round number too. @param {number} most */
function roundUp(most) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(most, 1)));
  return unit * 2 * Math.max(1, Math.ceil(most / unit / 2));
}
