// An experiment's budgets, and the forms that edit them.
import {update} from "./actions.js";
import {ask, choice, field} from "./dialog.js";
import {count, money} from "./format.js";
import {html, nothing} from "./lit-html.js";
import {budgetMeter, button, card, table} from "./widgets.js";

/** @param {Budget} budget */
const targetOf = ({arm, group}) => (arm === undefined ? `group ${group}` : `arm ${arm}`);

/** @param {Budget} budget */
const nameOf = (budget) => `${targetOf(budget)}, ${budget.spend === undefined ? "selections" : "spend"} ${budget.period === "DAILY" ? "a day" : "in total"}`;

/** @type {(row: BudgetReport, value: number) => string} */
const amount = ({budget}, value) => (budget.spend === undefined ? count(value) : money(value));

/**
 * @param {Experiment} experiment
 * @param {Budget} [old] Left out, one is added.
 */
function editBudget(experiment, old) {
  const live = experiment.arms.filter(({state}) => state !== "RETIRED");
  const targets = new Set([...(old ? [targetOf(old)] : []),
    ...live.flatMap(({group}) => (group ? [`group ${group}`] : [])), ...live.map(({name}) => `arm ${name}`)]);
  ask({
    title: old ? "Edit a budget" : "Add a budget",
    verb: "Save",
    body: html`
      ${choice("For", "target", [...targets].map((target) => [target, target]))}
      ${field("Limit", "limit", {number: true, required: true, value: old?.spend ?? old?.selections})}
      ${choice("Of", "unit", [["selections", "Selections"], ["spend", "Spend, which is bid times reward"]], old?.spend === undefined ? "selections" : "spend")}
      ${choice("Period", "period", [["TOTAL", "In total"], ["DAILY", `Each day, in ${experiment.timeZone || "UTC"}`]], old?.period)}
      ${choice("Pacing", "pacing", [["ASAP", "As soon as possible"], ["EVEN", "Even: each day, or until its arms' end times"]], old?.pacing)}`,
    submit: ({target, limit, unit, period, pacing}) => {
      const space = target.indexOf(" ");
      const budget = {[target.slice(0, space)]: target.slice(space + 1), [unit]: Number(limit), period, pacing};
      return update(experiment, {budgets: old ? experiment.budgets.map((other) => (other === old ? budget : other)) : [...experiment.budgets, budget]});
    },
  });
}

/**
 * @param {Experiment} experiment
 * @param {Budget} old
 */
function removeBudget(experiment, old) {
  ask({title: "Remove this budget?", verb: "Remove", danger: true, body: html`<p>Nothing will limit ${nameOf(old)}.</p>`,
    submit: () => update(experiment, {budgets: experiment.budgets.filter((other) => other !== old)})});
}

/** @param {Shown} shown */
export function budgetsCard({report, experiment, mayOperate}) {
  if (report.budgets.length === 0 && !mayOperate) return nothing;
  /** @type {(name: string, act: typeof removeBudget) => unknown} */
  const onBudget = (name, act) => {
    const budget = experiment.budgets.find((other) => nameOf(other) === name);
    return budget && act(experiment, budget);
  };
  return card("Budgets", report.budgets.length === 0 ? html`<p class="quiet">None, so delivery has no limit.</p>` : table("budgets", [
    {label: "Budget", kind: "name", cell: ({budget}) => html`${nameOf(budget)}<div class="quiet">${budget.pacing === "EVEN" ? "paced evenly" : "as soon as possible"}</div>`},
    {label: "Used", kind: "number", cell: (row) => amount(row, row.used)},
    {label: "Limit", kind: "number", cell: (row) => amount(row, row.limit)},
    {label: "Still expected", kind: "number", hidden: !report.budgets.some(({pending}) => pending > 0), cell: (row) => amount(row, row.pending)},
    {label: "Pace", kind: "wide", cell: (row) => html`${budgetMeter(row)}${row.status === "BEHIND" ? html` <span class="quiet">heading for ${amount(row, row.projected)}</span>` : nothing}`},
    {label: "Change", kind: "actions", hidden: !mayOperate, cell: ({budget}) => {
      const name = nameOf(budget);
      return html`${button(`edit ${name}`, "Edit", () => onBudget(name, editBudget), name)}${button(`remove ${name}`, "Remove", () => onBudget(name, removeBudget), name)}`;
    }},
  ], report.budgets), mayOperate ? button("add-budget", "Add a budget", () => editBudget(experiment)) : nothing);
}
