// One experiment's page.
import {pauseExperiment, resumeExperiment, stopExperiment} from "./actions.js";
import {armCards, describeLift, drawnArms} from "./arms.js";
import {budgetsCard} from "./budgets.js";
import {chance, count, figure, money, signedPercent, sum} from "./format.js";
import {changesCard, chartsSection} from "./history.js";
import {html, nothing} from "./lit-html.js";
import {query} from "./queries.js";
import {badge, button, card, placeholder, table} from "./widgets.js";

/** @param {ExperimentReport} report */
function describeGain({gainOverEqualSplit: gain, gainLow, gainHigh, rewardSum}) {
  if (gainLow === undefined || gainHigh === undefined) return {value: "Unknown"};
  // As a share of what an equal split would have earned, if that is surely above zero.
  /** @param {number} value */
  const show = (value) => (rewardSum > Math.max(gainHigh, 0) ? signedPercent(value / (rewardSum - value)) : figure(value));
  return {value: gainLow <= 0 && gainHigh >= 0 ? "Not clear yet" : show(gain), note: `95% interval ${show(gainLow)} to ${show(gainHigh)}`};
}

/** @param {Shown} shown */
function figures({report, experiment}) {
  const {kind} = experiment.reward;
  const spend = report.arms.reduce((total, arm) => total + arm.spend, 0);
  const mean = report.arms.some(({observations}) => Number(observations) > 0) ? figure(report.meanReward) : "–";
  const retracted = Number(report.retractedRewards) > 0 ? `; ${count(report.retractedRewards)} retracted` : "";
  /** @type {({name: string, value: string, note?: string} | false)[]} */
  const all = [
    {name: "Decisions", value: count(report.decisions), note: report.epsilon === undefined ? "" : `epsilon is ${figure(report.epsilon)}`},
    kind === "SCORE" ? {name: "Mean score", value: mean}
      : {name: kind === "CLICK" ? "Clicks" : "Revenue", value: sum(report.rewardSum, kind), note: `${mean} for each selection${retracted}`},
    spend !== 0 && {name: "Spend", value: money(spend)},
    {name: "Gain over an equal split", ...describeGain(report)},
    Boolean(report.lift || experiment.holdout?.share) && {name: "Lift over the holdout", ...(report.lift ? describeLift(report.lift) : {value: "Too early"})},
  ];
  return html`<dl id="figures">${all.map((entry) => (entry ? html`
    <div class="card"><dt>${entry.name}</dt><dd>${entry.value}</dd><dd class="quiet">${entry.note}</dd></div>` : nothing))}</dl>`;
}

/** @param {ExperimentReport} report */
const segmentsCard = ({segments}) => (segments.length === 0 ? nothing : card("Segments", table("segments", [
  {label: "Segment", kind: "name", cell: ({feature, value}) => `${feature}: ${value}`},
  {label: "Leader", kind: "text", cell: ({leader}) => leader},
  {label: "Estimate", kind: "number", cell: ({meanReward}) => figure(meanReward)},
  {label: "Chance of being best", kind: "number", cell: ({probabilityBest}) => chance(probabilityBest)},
], segments)));

/** @param {Shown} shown */
const stateButtons = (shown, {experiment} = shown) => html`<span class="buttons">
  ${experiment.state === "RUNNING" ? button("toggle", "Pause", () => pauseExperiment(experiment)) : button("toggle", "Resume", () => resumeExperiment(experiment))}
  ${experiment.winner ? nothing : button("stop", experiment.state === "STOPPED" ? "Name the winner" : "Stop", () => stopExperiment(shown))}</span>`;

/**
 * @param {string} name
 * @param {URLSearchParams} params
 * @param {Caller} caller
 */
export function experimentPage(name, params, {mayOperate}) {
  const answer = query("GetReport", {name});
  const report = answer.value;
  const definition = report && query("GetExperiment", {name}, {every: Infinity, version: report.etag});
  const experiment = definition?.value;
  document.title = `${name} · banditd`;
  /** @type {(...parts: unknown[]) => unknown} */
  const page = (heading, body) => html`<div class="heading"><h1 id="title" tabindex="-1">${name}</h1>${heading}</div>${body}`;
  if (!report || !experiment) return page(nothing, html`${placeholder(definition ?? answer)}<p><a href="#">All experiments</a></p>`);

  const shown = {report, experiment, params, mayOperate, drawn: drawnArms(report)};
  const arms = armCards(shown);
  return page(html`<span id="state">${badge(report.state)}</span>${mayOperate ? stateButtons(shown) : nothing}`, html`
    <p id="verdict">${report.verdict}</p>
    ${report.warnings.length > 0 ? html`<ul id="warnings">${report.warnings.map((warning) => html`<li>${warning}</li>`)}</ul>` : nothing}
    ${figures(shown)}${arms.rewards}${chartsSection(shown)}${budgetsCard(shown)}${arms.metrics}${segmentsCard(report)}${changesCard(shown)}
    <p id="settings" class="quiet">${report.settings}</p>`);
}
