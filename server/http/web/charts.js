import {byId, count, figure, percent} from "./dom.js";

const COLOURS = ["#1f6fe0", "#e07b1f", "#1a9e6a", "#b548c6", "#d23f57", "#0e9cb5"];
const GREY = "#8893a3";

/**
 * @param {Details} details
 * @param {string} arm
 */
export const colourOf = (details, arm) => COLOURS[details.drawn.indexOf(arm)] ?? GREY;

/** @type {Map<string, {plot: import("uplot"), shape: string}>} */
const charts = new Map();

/**
 * Spells times, in the reader's zone, as finely as the step between them needs.
 * @param {number[]} ticks
 */
function showTimes(ticks) {
  const step = ticks.length > 1 ? ticks[1] - ticks[0] : 1;
  /** @type {Intl.DateTimeFormatOptions} */
  let parts = {hour: "2-digit", minute: "2-digit", second: step < 60 ? "2-digit" : undefined};
  if (step < 1) parts = {minute: "2-digit", second: "2-digit", fractionalSecondDigits: 2};
  if (step >= 6 * 3600) parts = {weekday: "short", hour: "2-digit", minute: "2-digit"};
  if (step >= 24 * 3600) parts = {month: "short", day: "numeric"};
  return ticks.map((seconds) => new Date(1000 * seconds).toLocaleString("en-GB", parts));
}

/**
 * Draws a chart, or gives new data to the one that is there.
 * @param {string} id
 * @param {number[]} xs
 * @param {{label: string, colour: string, values: (number | null)[], dots?: boolean}[]} lines
 * @param {(value: number) => string} format
 * @param {boolean} time
 */
function draw(id, xs, lines, format, time) {
  const box = byId(id);
  /** @type {import("uplot").AlignedData} */
  const data = [xs, ...lines.map((line) => line.values)];
  const shape = JSON.stringify([box.clientWidth, lines.map((line) => line.label)]);
  const old = charts.get(id);
  if (old?.shape === shape) return old.plot.setData(data);
  old?.plot.destroy();

  const axis = {stroke: "#5a6575", grid: {stroke: "#edf0f4", width: 1}, ticks: {show: false}};
  const compact = new Intl.NumberFormat("en-US", {notation: "compact"});
  const plot = new uPlot({
    width: box.clientWidth,
    height: 220,
    legend: {live: false},
    cursor: {show: false},
    scales: {x: {time}, y: {range: (_, low, high) => [Math.min(low, 0), high > 0 ? high * 1.05 : 1]}},
    axes: [
      {...axis, size: 30, space: time ? 64 : 50, values: (_, ticks) => (time ? showTimes(ticks) : ticks.map(compact.format))},
      {...axis, size: 58, values: (_, ticks) => ticks.map(format)},
    ],
    series: [{}, ...lines.map(({label, colour, dots}) => (
      {label, stroke: colour, width: 2, points: {show: dots || xs.length < 3, size: 9, fill: colour}}))],
  }, data, box);
  charts.set(id, {plot, shape});
}

/** @param {Details} details */
function drawEpsilon({schedule, report}) {
  byId("epsilon-card").hidden = schedule.length === 0;
  if (schedule.length === 0) return;
  /** @param {number} n */
  const dotAt = (n) => {
    const index = schedule.findIndex(([at]) => at >= n);
    return schedule.map(([, epsilon], i) => (i === index ? epsilon : null));
  };
  const stop = Number(report.stopAfterDecisions);
  draw("epsilon-chart", schedule.map(([n]) => n), [
    {label: "schedule", colour: GREY, values: schedule.map(([, epsilon]) => epsilon)},
    ...(stop > 0 ? [{label: `stop at ${count(stop)}`, colour: COLOURS[4], values: dotAt(stop), dots: true}] : []),
    {label: "now", colour: COLOURS[0], values: dotAt(Number(report.runningDecisions)), dots: true},
  ], figure, false);
}

/** @param {Details} details */
export function drawCharts(details) {
  drawEpsilon(details);
  const periods = details.history.filter((period) => period.selections > 0);
  const times = periods.map((period) => period.time / 1000);
  const shares = details.drawn.map((arm, i) => (
    {label: arm, colour: colourOf(details, arm), values: periods.map((period) => period.arms[i] / period.selections)}));
  if (details.report.arms.length > shares.length) {
    const values = periods.map((period) => 1 - period.arms.reduce((a, b) => a + b) / period.selections);
    shares.push({label: "all others", colour: GREY, values});
  }
  draw("share-chart", times, shares, (share) => percent(share).replace(".0", ""), true);

  let sum = 0;
  let counted = 0;
  draw("rate-chart", times, [
    {label: "in each period", colour: "#a9c4ef", values: periods.map((period) => (period.count > 0 ? period.sum / period.count : null))},
    {label: "so far", colour: COLOURS[0], values: periods.map((period) => (sum += period.sum) / Math.max(counted += period.count, 1))},
  ], figure, true);
}
