// An experiment's past: its charts, and its list of changes.
import {setParams, wholeParam} from "./address.js";
import {colourOf} from "./arms.js";
import {COLOURS, GREY} from "./chart.js";
import {count, dateTime, duration, figure, percent} from "./format.js";
import {html, nothing} from "./lit-html.js";
import {query} from "./queries.js";
import {button, card, placeholder, table} from "./widgets.js";

const HOUR = 3_600_000;
const RANGES = {"1 h": HOUR, "6 h": 6 * HOUR, "24 h": 24 * HOUR, "7 days": 168 * HOUR, "30 days": 720 * HOUR};
const MAX_CHANGES = 1000;
const FIRST_CHANGES = 10;

/**
 * Its latest changes, without those of a deleted experiment that had the same name.
 * @param {Shown} shown
 */
function queryChanges({report, experiment}) {
  const answer = query("ListChanges", {experiment: report.name, pageSize: MAX_CHANGES}, {every: 5000, version: report.etag});
  const all = answer.value?.changes ?? [];
  const created = all.findIndex(({action}) => action === "create");
  return {answer, changes: created < 0 ? all.filter(({time}) => !(Date.parse(time) < Date.parse(experiment.createTime))) : all.slice(0, created + 1)};
}

/** @param {Shown} shown */
function queryTimeline({report, experiment, params, drawn}) {
  const last = wholeParam(params, "last");
  // A range that ends now moves on in steps, so that it is not asked for anew at each redraw.
  const from = last ? Math.max(Math.floor((Date.now() - last) / (last / 60)) * (last / 60), 0) : wholeParam(params, "from");
  const to = wholeParam(params, "to");
  const span = (to ?? Date.now()) - Math.max(from ?? 0, Date.parse(experiment.createTime));
  const request = {name: report.name, arms: drawn, startTime: from && new Date(from).toISOString(), endTime: to && new Date(to).toISOString()};
  return query("GetTimeline", request, {every: Math.min(Math.max(span / 1000, 2000), 60_000), version: report.etag});
}

/**
 * @param {Shown} shown
 * @param {Timeline} timeline
 * @param {Change[]} changes
 * @returns {ChartSpec[]}
 */
function timeCharts({report, experiment, drawn}, timeline, changes) {
  const [start, end] = [Date.parse(timeline.startTime), Date.parse(timeline.endTime)];
  const step = Math.round(1000 * parseFloat(timeline.step));
  const {selections, rewardSums, observations} = timeline;
  const xs = selections.map((_, i) => start + (i + 0.5) * step);
  /** @type {(tops: number[], bottoms: number[]) => (number | null)[]} */
  const ratios = (tops, bottoms) => tops.map((top, i) => (bottoms[i] > 0 ? top / bottoms[i] : null));
  /** @type {(values: number[]) => number[]} */
  const running = (values, sum = 0) => values.map((value) => (sum += value));
  /** @type {Omit<ChartSpec, "label" | "lines" | "format">} */
  const common = {
    time: true,
    fromZero: true,
    range: [start, start + selections.length * step],
    formatX: (x) => `${dateTime(x - step / 2)}, for ${x + step / 2 > end ? "part of " : ""}${duration(step).replace(/^\D/, "one $&")}`,
    shades: timeline.pauses.map((pause) => ({from: Date.parse(pause.startTime), to: pause.endTime ? Date.parse(pause.endTime) : end, label: "Paused or stopped"})),
    marks: changes.filter(({action, time}) => action !== "create" && Date.parse(time) >= start && Date.parse(time) <= end)
      .map(({time, action, caller, detail}) => ({at: Date.parse(time), label: `${action} by ${caller}${detail && ": "}${detail.slice(0, 120)}`})),
    onZoom: (range) => setParams({last: "", from: range ? Math.floor(range[0]) : "", to: range ? Math.ceil(range[1]) : ""}),
  };
  const shares = timeline.arms.map(({name, selections: own}) => ({label: name, colour: colourOf(drawn, name), xs, values: ratios(own, selections)}));
  if (report.arms.length > shares.length) {
    const others = selections.map((all, i) => Math.max(timeline.arms.reduce((rest, arm) => rest - arm.selections[i], all), 0));
    shares.push({label: "all others", colour: GREY, xs, values: ratios(others, selections)});
  }
  const soFar = ratios(running(rewardSums), running(observations)).map((mean, i) => (observations[i] > 0 ? mean : null));
  return [
    {...common, label: `Selections per ${duration(step)}`, format: count,
      lines: [{label: "selections", colour: "#6ea0ec", kind: "bars", xs, values: selections.map((value) => value || null)}]},
    {...common, label: "Traffic share", lines: shares, format: percent, formatTick: (share) => `${figure(100 * share)}%`},
    {...common, label: experiment.reward.kind === "CLICK" ? "Click rate" : "Mean reward", format: figure, lines: [
      {label: "in each step", colour: "#9dbcee", xs, values: ratios(rewardSums, observations)},
      {label: "since the chart's start", colour: COLOURS[0], xs, values: soFar}]},
  ];
}

/**
 * @param {ExperimentReport} report
 * @param {Timeline["schedules"]} schedules
 * @returns {ChartSpec}
 */
function epsilonChart(report, schedules) {
  const n = Number(report.runningDecisions);
  const stop = Number(report.stopAfterDecisions);
  const starts = schedules.map(({decisions}) => Number(decisions[0]));
  // Each piece ends just before the next begins, and a null parts the two.
  /** @type {[number, number | null][]} */
  const points = schedules.flatMap(({decisions, epsilon}) => [
    ...epsilon.map((value, i) => /** @type {[number, number]} */ ([Number(decisions[i]) - (i + 1 === epsilon.length ? 0.2 : 0), value])),
    /** @type {[number, null]} */ ([Number(decisions.at(-1)) - 0.1, null])]);
  /** @type {[number, number | null][]} */
  const now = report.epsilon === undefined ? [] : [[n, report.epsilon]];
  /** @type {(label: string, colour: string, part: typeof points, kind?: ChartLine["kind"]) => ChartLine} */
  const line = (label, colour, part, kind) => ({label, colour, kind, xs: part.map(([x]) => x), values: part.map(([, y]) => y)});
  return {
    label: "Epsilon", xLabel: "decisions while running", fromZero: true, format: figure, formatX: (x) => `After ${count(x)} decisions`,
    lines: [line("as it was", COLOURS[0], [...points.filter(([x]) => x < n), ...now]),
      line(stop > n ? `to come, with a stop at ${count(stop)}` : "to come", GREY, [...now, ...points.filter(([x]) => x > n)], "dashed"),
    ].slice(0, report.state === "STOPPED" ? 1 : 2),
    marks: [...starts.filter((at) => at > 0).map((at) => ({at, label: "The schedule was edited"})), ...(stop > 0 ? [{at: stop, label: "The stopping rule fires"}] : [])],
  };
}

/** @param {Shown} shown */
export function chartsSection(shown) {
  const {params, report} = shown;
  const answer = queryTimeline(shown);
  const timeline = answer.value;
  const chosen = params.has("from") || params.has("to") ? undefined : wholeParam(params, "last") ?? "";
  const ranges = html`<div class="ranges" role="group" aria-label="Range of the charts">${Object.entries({...RANGES, All: ""}).map(([text, last]) => html`
    <button id="range ${text}" aria-pressed=${last === chosen} @click=${() => setParams({last, from: "", to: ""})}>${text}</button>`)}</div>`;
  if (!timeline) return card("Over time", placeholder(answer), ranges);
  const charts = timeCharts(shown, timeline, queryChanges(shown).changes);
  if (timeline.schedules.length > 0) charts.push(epsilonChart(report, timeline.schedules));
  return card("Over time", html`
    <p class="quiet"><span class="mouse">Drag to zoom in, and double-click to zoom out.</span> Shading is paused or stopped time, and dashed lines mark changes. Times are in
      ${Intl.DateTimeFormat().resolvedOptions().timeZone}. ${timeline.learnedOnly ? "In this much detail, only the decisions made while running are drawn." : ""}</p>
    <div class="charts">${charts.map((spec, i) => html`<figure><figcaption>${spec.label}</figcaption><line-chart id="chart-${i}" .spec=${spec}></line-chart></figure>`)}</div>`, ranges);
}

/** @param {Shown} shown */
export function changesCard(shown) {
  const {answer, changes} = queryChanges(shown);
  const rows = changes.slice(0, wholeParam(shown.params, "changes") ?? FIRST_CHANGES);
  return card("Changes", !answer.value ? placeholder(answer) : html`${table("changes", [
    {label: "Time", kind: "date", cell: ({time}) => time && dateTime(time)},
    {label: "Who", kind: "text", cell: ({caller}) => caller},
    {label: "Action", cell: ({action}) => action},
    {label: "Detail", kind: "text wide", cell: ({detail}) => detail || nothing},
  ], rows)}${changes.length > rows.length ? html`<p>${button("more-changes", "Show more", () => setParams({changes: rows.length + 100}, {replace: true}))}</p>` : nothing}`);
}
