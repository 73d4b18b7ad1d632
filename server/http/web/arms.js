// The tables of an experiment's arms: for the reward, and for each metric.
import {activeArms, changeArm, editArm} from "./actions.js";
import {setParams, valueOf, wholeParam} from "./address.js";
import {COLOURS, GREY} from "./chart.js";
import {chance, count, figure, money, percent, plural, signedPercent, sum} from "./format.js";
import {html, nothing} from "./lit-html.js";
import {badge, button, card, intervalsOn, table} from "./widgets.js";

const FIRST_ROWS = 15;
const BUSIEST_ARMS = 6;

/**
 * The arms that have colours and curves of their own: the leader or winner, and the busiest.
 * @param {ExperimentReport} report
 */
export function drawnArms({arms, leader}) {
  const busiest = new Set([...arms].sort((a, b) => b.share - a.share).slice(0, BUSIEST_ARMS));
  return arms.filter((arm) => busiest.has(arm) || arm.name === leader).map(({name}) => name);
}

/**
 * @param {string[]} drawn
 * @param {string} arm
 */
export const colourOf = (drawn, arm) => COLOURS[drawn.indexOf(arm)] ?? GREY;

/**
 * The arms in the tables, and how many there are to choose from.
 * @param {Shown} shown
 */
function chooseRows({report, experiment, params, drawn}) {
  const search = params.get("arm") ?? "";
  const part = search.trim().toLowerCase();
  const pinned = new Set(search ? [] : [...drawn, activeArms(experiment)[0]?.name]);
  /** @type {(arm: ArmReport) => number} */
  const match = ({name}) => (name === search ? 2 : Number(name.trim().toLowerCase() === part));
  /** @type {(a: ArmReport, b: ArmReport) => number} */
  const order = (a, b) => match(b) - match(a) || Number(b.name === report.winner) - Number(a.name === report.winner) ||
    b.probabilityBest - a.probabilityBest || b.share - a.share;
  const found = report.arms.filter(({name}) => name.toLowerCase().includes(part));
  found.sort((a, b) => Number(pinned.has(b.name)) - Number(pinned.has(a.name)) || order(a, b));
  return {rows: found.slice(0, Math.max(wholeParam(params, "rows") ?? 0, FIRST_ROWS)).sort(order), found: found.length};
}

/**
 * @param {Shown} shown
 * @returns {Column<ArmReport>}
 */
function nameColumn({report, experiment, drawn}) {
  const fallback = activeArms(experiment)[0]?.name;
  return {label: "Arm", kind: "name", cell: ({name, state, withheld}) => html`
    <span class="swatch" .style=${`background: ${colourOf(drawn, name)}`}></span><span class="verbatim">${name}</span>
    ${name === report.winner ? badge(report.winnerFinal ? "WINNER" : "WINNER_SO_FAR") : nothing} ${name === fallback ? badge("FALLBACK") : nothing}
    ${state === "ACTIVE" ? nothing : badge(state)} ${withheld === "WITHHELD_UNSPECIFIED" ? nothing : badge(withheld)}`};
}

/** @type {Record<string, string>} */
const SUM_LABELS = {CLICK: "Clicks", REVENUE: "Revenue", SCORE: "Sum of scores"};

/**
 * @param {Shown} shown
 * @param {ArmReport[]} rows
 */
function rewardTable(shown, rows) {
  const {report, experiment, drawn, mayOperate} = shown;
  const {kind} = experiment.reward;
  const interval = intervalsOn(rows.map(({estimate}) => estimate), figure);
  const hasBids = report.arms.some(({bid, spend}) => bid !== undefined || spend !== 0);
  /** @type {(name: string, id: string, verb: "Pause" | "Resume" | "Retire") => unknown} */
  const action = (name, id, verb) => button(`${id} ${name}`, verb, () => changeArm(experiment, name, verb), name);
  /** @param {string} name */
  const settingsOf = (name) => experiment.arms.find((arm) => arm.name === name);
  const names = nameColumn(shown);
  /** @param {ArmReport} arm */
  const nameCell = (arm) => {
    const {group, url} = settingsOf(arm.name) ?? {};
    return html`${names.cell(arm)}<div class="quiet">${[group, url?.replace(/^(.{60}).+/, "$1…")].filter(Boolean).join(" · ")}</div>`;
  };
  return table("arms", [
    {...names, cell: nameCell},
    {label: "Selections", kind: "number", cell: ({selections, share}) => html`${count(selections)}<div class="quiet">${percent(share)}</div>`},
    {label: "Rewards", kind: "number", cell: ({rewards}) => count(rewards)},
    {label: SUM_LABELS[kind], kind: "number", hidden: kind === "CLICK" && rows.every((arm) => arm.rewardSum === Number(arm.rewards)), cell: ({rewardSum}) => sum(rewardSum, kind)},
    {label: "Spend", kind: "number", hidden: !hasBids, cell: ({spend, bid}) => html`${money(spend)}${bid === undefined ? nothing : html`<div class="quiet">bid ${figure(bid)}</div>`}`},
    {label: "Raw mean", kind: "number", cell: ({observations, meanReward}) => (Number(observations) > 0 ? figure(meanReward) : "–")},
    {label: hasBids ? "Chance of best value" : "Chance of being best", kind: "number", cell: (arm) => (arm.state === "ACTIVE" ? chance(arm.probabilityBest) : "–")},
    {label: "Estimate and 95% interval", kind: "wide", cell: ({name, estimate}) => interval(estimate, colourOf(drawn, name))},
    {label: "Change", kind: "actions", hidden: !mayOperate, cell: ({name, state}) => html`
      ${button(`edit ${name}`, "Edit", () => settingsOf(name) && editArm(experiment, settingsOf(name)), name)}
      ${action(name, "toggle", state === "ACTIVE" ? "Pause" : "Resume")}${state === "RETIRED" ? nothing : action(name, "retire", "Retire")}`},
  ], rows);
}

/** @param {Estimate} lift */
export const describeLift = ({mean, low, high}) => ({
  value: low <= 0 && high >= 0 ? "Not clear yet" : signedPercent(mean),
  note: `95% interval ${signedPercent(low)} to ${signedPercent(high)}`,
});

/**
 * @param {Shown} shown
 * @param {ArmReport[]} rows
 * @param {number} index
 */
function metricCard(shown, rows, index) {
  const {name, rewards, rewardSum, lift, retractedRewards} = shown.report.metrics[index];
  const settings = shown.experiment.metrics.find((metric) => metric.name === name);
  const interval = intervalsOn(rows.map(({metrics}) => metrics[index].estimate), figure);
  const notes = [`${plural(rewards, "event")}, with a sum of ${sum(rewardSum, settings?.kind)}.`, settings?.lowerIsBetter && "Lower is better.",
    Number(retractedRewards) > 0 && `${count(retractedRewards)} more were retracted.`,
    lift && `Lift over the holdout: ${describeLift(lift).value.toLowerCase()} (${describeLift(lift).note}).`];
  return card(`Metric: ${name}`, html`<p class="quiet">${notes.filter(Boolean).join(" ")}</p>${table(`metric-${name}`, [
    nameColumn(shown),
    {label: "Events", kind: "number", cell: ({metrics}) => count(metrics[index].rewards)},
    {label: settings?.kind === "REVENUE" ? "Revenue" : "Sum", kind: "number", cell: ({metrics}) => sum(metrics[index].rewardSum, settings?.kind)},
    {label: "Raw mean", kind: "number", cell: ({metrics, selections}) => (Number(selections) > 0 ? figure(metrics[index].meanReward) : "–")},
    {label: "Estimate and 95% interval", kind: "wide", cell: (arm) => interval(arm.metrics[index].estimate, colourOf(shown.drawn, arm.name))},
  ], rows)}`);
}

/** @param {Shown} shown */
export function armCards(shown) {
  const {report, experiment, params, mayOperate} = shown;
  const {rows, found} = chooseRows(shown);
  const tools = html`
    ${report.arms.length > FIRST_ROWS || params.has("arm") ? html`<input id="arm-search" type="search" placeholder="Find an arm" aria-label="Find an arm"
      .value=${params.get("arm") ?? ""} @input=${(/** @type {Event} */ event) => setParams({arm: valueOf(event), rows: ""}, {replace: true})}>` : nothing}
    ${mayOperate ? button("add-arm", "Add an arm", () => editArm(experiment)) : nothing}`;
  const more = html`<p id="more-arms" class="quiet">${count(rows.length)} of ${plural(found, "arm")}.
    ${button("show-more", "Show more", () => setParams({rows: rows.length + 50}, {replace: true}))}</p>`;
  return {
    rewards: card("Arms", found === 0 ? html`<p>No arm matches.</p>` : html`${rewardTable(shown, rows)}${found > rows.length ? more : nothing}
      <p class="quiet">An estimate rests on the requests that an arm shared with others, so it can be far from its raw mean.</p>`, tools),
    metrics: found === 0 ? nothing : report.metrics.map((_, index) => metricCard(shown, rows, index)),
  };
}
