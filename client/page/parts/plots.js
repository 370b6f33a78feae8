// Plots of weekly counts, and bars of shares.

import { h, svg } from "../dom.js";
import { number } from "./words.js";

const [HEIGHT, LEFT, TOP, BOTTOM] = [170, 38, 10, 22];

/** @typedef {Exclude<keyof Week, "start">} Measure */

/**
 * @param {string} title
 * @param {Child} meaning
 * @param {Week[]} weeks
 * @param {Measure} measure A total is drawn as an area, and the others as bars.
 * @param {Measure[]} [stacked] These are drawn on top of each other, in front of each bar.
 */
export function weeklyPlot(title, meaning, weeks, measure, stacked = []) {
  const values = weeks.map((week) => week[measure]);
  const heights = weeks.map((week) => stacked.reduce((sum, name) => sum + week[name], 0));
  const [top, width] = [roundUp(Math.max(...values, ...heights)), stacked.length > 0 && innerWidth >= 800 ? 1000 : 340];
  const step = (width - LEFT) / weeks.length;
  const x = (/** @type {number} */ place) => LEFT + step * place;
  const y = (/** @type {number} */ value) => TOP + (HEIGHT - TOP - BOTTOM) * (1 - value / top);
  const date = (/** @type {Week} */ { start }) =>
    new Date(start).toLocaleDateString("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });

  const scale = [0, top / 2, top].map((value) => [
    svg("line", { x1: LEFT, x2: width, y1: y(value), y2: y(value) }),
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
    /** @type {(name: Measure, from: number, margin: number) => SVGElement} */
    const bar = (name, from, margin) => {
      const box = {
        x: x(place + margin),
        width: (1 - 2 * margin) * step,
        y: y(from + week[name]),
        height: y(0) - y(week[name]),
      };
      return svg(
        "rect",
        { ...box, rx: 2, class: name },
        svg("title", {}, `Week of ${date(week)}: ${name} ${number(week[name])}`),
      );
    };
    const below = (/** @type {number} */ count) => stacked.slice(0, count).reduce((sum, name) => sum + week[name], 0);
    return [bar(measure, 0, 0.15), stacked.map((name, count) => bar(name, below(count), 0.28))];
  });
  const lastFour = (/** @type {Measure} */ name) =>
    `${name} ${weeks
      .slice(-4)
      .map((week) => week[name])
      .join(", ")}`;
  const label = `${title}, by week. The last four: ${[measure, ...stacked].map(lastFour).join("; ")}.`;
  const plot = svg(
    "svg",
    { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": label },
    scale,
    dates,
    area,
    bars,
  );
  return h("section", { class: "card plot" }, h("h2", {}, title), h("div", { class: "hint" }, meaning), plot);
}

/** @param {string[][]} entries Each a tone and its label. */
export function legend(entries) {
  return h(
    "p",
    { class: "legend" },
    entries.map(([tone, label]) => h("span", {}, shares([[tone, 1]], 1), label)),
  );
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
