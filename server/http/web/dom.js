// Building the page. Users' text only ever becomes text nodes.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** @param {string} state */
export const badge = (state) => make("span", `state ${state}`, state.toLowerCase());

/** @param {string} text */
export const numberCell = (text) => make("td", "number", text);

/** @param {number | string} value */
export const count = (value) => Number(value).toLocaleString("en-US");

/** @param {number} share */
export const percent = (share) => `${(100 * share).toFixed(1)}%`;

/** @param {number} value */
export const figure = (value) => value.toLocaleString("en-US", {maximumSignificantDigits: 3});
