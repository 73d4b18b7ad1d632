// The parts that several views share. lit-html makes text nodes of all users' text.
import {inWords, percent} from "./format.js";
import {html, nothing} from "./lit-html.js";

/**
 * A table, which on a narrow screen becomes a card for each row.
 * @template Row
 * @param {string} id
 * @param {Column<Row>[]} allColumns
 * @param {Row[]} rows
 */
export function table(id, allColumns, rows) {
  const columns = allColumns.filter(({hidden}) => !hidden);
  return html`<table id=${id}>
    <thead><tr>${columns.map(({label, heading, kind, sorted}) => html`
      <th scope="col" class=${kind ?? ""} aria-sort=${sorted ?? nothing}>${heading ?? label}</th>`)}</tr></thead>
    <tbody>${rows.map((row) => html`<tr>${columns.map(({label, cell, kind}) => html`
      <td class=${kind ?? ""} data-label=${label}>${cell(row)}</td>`)}</tr>`)}</tbody>
  </table>`;
}

/**
 * @param {string} title
 * @param {unknown} body
 * @param {unknown} [tools]
 */
export const card = (title, body, tools = nothing) => html`<section class="card"><div class="heading"><h2>${title}</h2>${tools}</div>${body}</section>`;

/** @param {string} name Of a state or a status, such as USED_UP. */
export const badge = (name) => html`<span class="badge ${name}">${inWords(name)}</span>`;

/**
 * @param {string} id
 * @param {string} text
 * @param {() => unknown} click
 * @param {string} [subject] What it acts on, for a reader who cannot see its row.
 */
export const button = (id, text, click, subject) => html`<button id=${id} aria-label=${subject ? `${text} ${subject}` : nothing} @click=${click}>${text}</button>`;

/** @param {BudgetReport} budget */
export function budgetMeter({used, limit, status}) {
  const share = limit > 0 ? used / limit : 1;
  return html`<span class="pace"><progress value=${Math.min(share, 1)} aria-hidden="true"></progress> ${percent(share)} ${badge(status)}</span>`;
}

/**
 * Returns a function that draws any of these estimates on the scale that they share.
 * @param {(Estimate | undefined)[]} estimates
 * @param {(value: number) => string} format
 */
export function intervalsOn(estimates, format) {
  const bounds = estimates.flatMap((estimate) => (estimate ? [estimate.low, estimate.high] : []));
  const low = Math.min(...bounds);
  const span = Math.max(...bounds) - low || 1;
  /** @param {number} value */
  const place = (value) => (100 * (value - low)) / span;
  /** @type {(estimate: Estimate | undefined, colour: string) => unknown} */
  const interval = (estimate, colour) => (estimate ? html`<div class="interval">
    <span>${format(estimate.mean)} <span class="quiet">${format(estimate.low)} to ${format(estimate.high)}</span></span>
    <div class="track" .style=${`color: ${colour}`}>
      <span .style=${`left: ${place(estimate.low)}%; right: ${100 - place(estimate.high)}%`}></span>
      <span class="point" .style=${`left: ${place(estimate.mean)}%`}></span>
    </div></div>` : "–");
  return interval;
}

/** @param {Query<unknown>} query One that has no value yet. */
export const placeholder = ({error}) => (error ? html`<p class="error">${error.message}</p>` : html`<p class="quiet">Loading…</p>`);
