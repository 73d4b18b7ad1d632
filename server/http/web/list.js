// The list of experiments.
import {createExperiment} from "./actions.js";
import {setParams, valueOf, wholeParam} from "./address.js";
import {chance, count, plural} from "./format.js";
import {html, nothing} from "./lit-html.js";
import {query} from "./queries.js";
import {badge, budgetMeter, placeholder, table} from "./widgets.js";

const PAGE_SIZE = 50;
const MAX_PAGE = 2000;
const STATES = ["running", "paused", "stopped"];
/** @type {Record<string, string>} */
const ORDERS = {name: "NAME", traffic: "RECENT_SELECTIONS", warnings: "WARNINGS", created: "CREATE_TIME"};

/** @param {URLSearchParams} params */
function readFilters(params) {
  const sort = params.get("sort") ?? "";
  return {
    search: params.get("search") ?? "",
    state: STATES.find((state) => state === params.get("state")) ?? "",
    warnings: params.has("warnings"),
    sort: Object.hasOwn(ORDERS, sort) ? sort : "name",
    reverse: params.has("reverse"),
    page: Math.min(wholeParam(params, "page") ?? 1, MAX_PAGE),
  };
}

/** @typedef {ReturnType<typeof readFilters>} Filters */

/** @param {Summary} summary */
function trafficCell({hourlySelections, recentSelections}) {
  if (hourlySelections.length === 0) return "0";
  const most = Math.max(...hourlySelections.map(Number));
  const bars = hourlySelections.map((value, hour) => (Number(value) > 0 ? `M${3 * hour + 1} 20v-${1 + (19 * Number(value)) / most}` : ""));
  return html`<span class="traffic"><svg viewBox="0 0 72 20" aria-hidden="true"><path d=${bars.join("")}></path></svg><span>${count(recentSelections)}</span></span>`;
}

/** @param {Summary} summary */
function leaderCell({leader, state, winnerFinal, clear, probabilityBest}) {
  if (!leader) return "–";
  if (state === "STOPPED") return html`${leader} ${badge(winnerFinal ? "WINNER" : "WINNER_SO_FAR")}`;
  return html`${leader} ${clear ? badge("AHEAD") : html`<span class="quiet">${chance(probabilityBest)} likely</span>`}`;
}

/** @param {number} number */
const andMore = (number) => (number > 1 ? html` <span class="quiet">and ${count(number - 1)} more</span>` : nothing);

/**
 * @param {Filters} filters
 * @param {Summary[]} summaries
 * @returns {Column<Summary>[]}
 */
function columns({sort, reverse}, summaries) {
  /** @type {(label: string, order: string) => Pick<Column<Summary>, "label" | "heading" | "sorted">} */
  const sortable = (label, order) => ({
    label,
    sorted: sort !== order ? undefined : reverse === (order === "name") ? "descending" : "ascending",
    heading: html`<button id="sort-${order}" @click=${() => setParams({sort: order, reverse: sort === order && !reverse ? 1 : "", page: ""})}>${label}</button>`,
  });
  /** @type {(cell: (summary: Summary) => unknown) => (summary: Summary) => unknown} */
  const ifKnown = (cell) => (summary) => (summary.createTime ? cell(summary) : "–");
  return [
    {...sortable("Name", "name"), kind: "name", cell: ({name, activeArms, policy}) => html`<a id="open-${name}" href="#${name}">${name}</a>
      ${policy ? html`<div class="quiet">${plural(activeArms, "arm")}, ${policy}</div>` : nothing}`},
    {label: "State", cell: ({state, time, createTime}) => (createTime ? badge(state) : time ? badge("DAMAGED") : "…")},
    {...sortable("Selections, 24 h", "traffic"), kind: "number", cell: ifKnown(trafficCell)},
    {label: "Rewards, 24 h", kind: "number", cell: ifKnown(({recentRewards}) => count(recentRewards))},
    {label: "Leader", kind: "text", cell: leaderCell},
    {label: "Budget", hidden: !summaries.some(({budget}) => budget), cell: ({budget, budgets}) => (budget ? html`${budgetMeter(budget)}${andMore(budgets)}` : nothing)},
    {...sortable("Warnings", "warnings"), kind: "text wide", cell: ({warning, warnings}) => (warning ? html`<span class="warning">${warning}</span>${andMore(warnings)}` : nothing)},
    {...sortable("Created", "created"), kind: "date", cell: ({createTime}) => createTime && new Date(createTime).toLocaleDateString("en-GB", {dateStyle: "medium"})},
  ];
}

/**
 * @param {Filters} filters
 * @param {SummaryPage | undefined} answer
 */
function filterBar({search, state, warnings, sort}, answer) {
  /** @type {(id: string, chosen: string, options: [string, string][]) => unknown} */
  const select = (id, chosen, options) => html`<select id=${id} aria-label=${id} @change=${(/** @type {Event} */ event) => setParams({[id]: valueOf(event), ...(id === "sort" && {reverse: ""}), page: ""})}>
    ${options.map(([value, text]) => html`<option value=${value} .selected=${value === chosen}>${text}</option>`)}</select>`;
  return html`<div class="heading">
    <input id="search" type="search" placeholder="Search by name" aria-label="Search by name" .value=${search}
      @input=${(/** @type {Event} */ event) => setParams({search: valueOf(event), page: ""}, {replace: true})}>
    ${select("state", state, [["", "Any state"], ...STATES.map((name) => /** @type {[string, string]} */ ([name, `Only ${name}`]))])}
    ${select("sort", sort, Object.keys(ORDERS).map((name) => [name, `By ${name}`]))}
    <label><input id="warnings" type="checkbox" .checked=${warnings} @change=${() => setParams({warnings: warnings ? "" : 1, page: ""})}>
      With warnings${answer ? ` (${count(answer.unfilteredWithWarnings)})` : ""}</label>
  </div>`;
}

/**
 * @param {Filters} filters
 * @param {SummaryPage} answer
 */
function results(filters, answer) {
  const {summaries, totalSize, unfilteredSize, pending} = answer;
  const pages = Math.max(Math.ceil(totalSize / PAGE_SIZE), 1);
  // A button that is only marked as disabled keeps the keyboard's focus.
  /** @type {(id: string, text: string, page: number) => unknown} */
  const turn = (id, text, page) => html`<button id=${id} aria-disabled=${page < 1 || page > pages}
    @click=${() => page >= 1 && page <= pages && setParams({page: page > 1 ? page : ""})}>${text}</button>`;
  if (unfilteredSize === 0) return html`<p id="none">No experiments yet. An operator can create one here, or with <code>banditctl create NAME --arms A,B</code>.</p>`;
  return html`
    <p id="total" class="quiet">${count(totalSize)} of ${plural(unfilteredSize, "experiment")}, with ${plural(answer.recentSelections, "selection")}
      and ${plural(answer.recentRewards, "reward")} in the last 24 hours.
      ${pending > PAGE_SIZE ? html`<b>${count(pending)} are still being summarised, so filters and sorting may miss some.</b>` : nothing}</p>
    ${totalSize === 0 ? html`<p id="none">No experiment matches. <a href="#">Show all</a></p>` : table("experiments", columns(filters, summaries), summaries)}
    ${pages > 1 ? html`<nav class="pages" aria-label="Pages">${turn("previous", "Previous", filters.page - 1)}
      <span>Page ${count(filters.page)} of ${count(pages)}</span>${turn("next", "Next", filters.page + 1)}</nav>` : nothing}`;
}

/**
 * @param {URLSearchParams} params
 * @param {Caller} caller
 */
export function listPage(params, caller) {
  const filters = readFilters(params);
  const {search, state, warnings, sort, reverse, page} = filters;
  const list = query("ListSummaries", {pageSize: PAGE_SIZE, skip: (page - 1) * PAGE_SIZE, nameContains: search.trim(),
    state: state.toUpperCase() || undefined, withWarnings: warnings, order: ORDERS[sort], reverse});
  // Summaries come from memory, so it takes a call on the store to show that the server is cut off from it.
  query("ListChanges", {pageSize: 1}, {every: 5000});
  if (list.isCurrent && !list.error && list.value?.summaries.length === 0 && page > 1)
    setParams({page: Math.min(Math.ceil(list.value.totalSize / PAGE_SIZE), page - 1) || ""}, {replace: true});

  const words = [search && `“${search}”`, state, warnings && "with warnings", page > 1 && `page ${page}`].filter(Boolean);
  document.title = `Experiments${words.length > 0 ? `: ${words.join(", ")}` : ""} · banditd`;
  return html`
    <div class="heading"><h1 id="title" tabindex="-1">Experiments</h1>
      ${caller.mayOperate ? html`<button id="create" class="primary" @click=${createExperiment}>New experiment</button>` : nothing}</div>
    <section class="card">${filterBar(filters, list.value)}${list.value ? results(filters, list.value) : placeholder(list)}</section>`;
}
