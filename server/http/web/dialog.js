// The form that an operator's every change goes through.
import {CallError} from "./api.js";
import {html, nothing, render} from "./lit-html.js";
import {refreshAll} from "./queries.js";

/** @param {CallError} error */
function explain({code, message}) {
  if (code === "aborted") return "This experiment has changed since you opened this form, so nothing was done. Close it, look again and retry.";
  return code === "unreachable" ? `${message} The change may or may not have been made.` : message;
}

/**
 * Opens a modal form. It stays open, with what was typed, if `submit` fails.
 * @param {{title: string, body: unknown, verb: string, danger?: boolean, submit: (fields: Record<string, string>) => Promise<unknown>}} form
 */
export function ask({title, body, verb, danger = false, submit}) {
  const dialog = document.documentElement.appendChild(Object.assign(document.createElement("dialog"), {ariaLabel: title}));
  const opener = document.activeElement?.id ?? "";
  let busy = false;
  /** @param {SubmitEvent} event */
  const send = async (event) => {
    event.preventDefault();
    if (busy) return;
    const fields = Object.fromEntries([...new FormData(/** @type {HTMLFormElement} */ (event.target))].map(([name, value]) => [name, String(value)]));
    busy = true;
    draw();
    try {
      await submit(fields);
      dialog.close();
    } catch (error) {
      if (!(error instanceof CallError)) throw error;
      busy = false;
      draw(explain(error));
    }
    refreshAll();
  };
  const draw = (problem = "") => render(html`<form @submit=${send}>
    <h2>${title}</h2>${body}<p class="error" role="alert">${problem}</p>
    <div class="buttons">
      <button type="button" ?autofocus=${danger} @click=${() => dialog.close()}>Cancel</button>
      <button id="confirm" class=${danger ? "danger" : "primary"} aria-disabled=${busy}>${verb}</button>
    </div></form>`, dialog);
  dialog.onclose = () => {
    dialog.remove();
    (document.getElementById(opener) ?? document.getElementById("title"))?.focus({preventScroll: true});
  };
  draw();
  dialog.showModal();
}

/**
 * @param {string} label
 * @param {string} name
 * @param {{value?: string | number, number?: boolean, required?: boolean, lines?: number}} [options]
 */
export const field = (label, name, {value = "", number = false, required = false, lines} = {}) => html`<label>${label}${lines
  ? html`<textarea name=${name} rows=${lines} .value=${value} ?required=${required}></textarea>`
  : html`<input name=${name} value=${value} type=${number ? "number" : "text"} step=${number ? "any" : nothing} autocomplete="off" ?required=${required}>`}</label>`;

/**
 * @param {string} label
 * @param {string} name
 * @param {string[][]} options Each is a value and its text.
 * @param {string} [chosen]
 */
export const choice = (label, name, options, chosen) => html`<label>${label}<select name=${name}>
  ${options.map(([value, text]) => html`<option value=${value} ?selected=${value === chosen}>${text}</option>`)}</select></label>`;
