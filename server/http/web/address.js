// All that says what the page shows is in its URL: #?search=a&page=2 for the list, or #NAME?arm=b.

export function readAddress() {
  const [name, ...rest] = location.hash.slice(1).split("?");
  return {name, params: new URLSearchParams(rest.join("?"))};
}

/**
 * Changes parameters of the present page. An empty one is removed.
 * @param {Record<string, string | number>} changes
 * @param {{replace?: boolean}} [options] With `replace` it adds no step to the browser's history.
 */
export function setParams(changes, {replace = false} = {}) {
  const {name, params} = readAddress();
  for (const [key, value] of Object.entries(changes)) {
    if (value === "") params.delete(key);
    else params.set(key, String(value));
  }
  const hash = `#${name}${params.size > 0 ? `?${params}` : ""}`;
  history[replace ? "replaceState" : "pushState"](history.state, "", hash);
  queueMicrotask(() => dispatchEvent(new Event("paramschange")));
}

/**
 * Returns a parameter that is a whole number above 0, or else undefined.
 * @param {URLSearchParams} params
 * @param {string} key
 */
export function wholeParam(params, key) {
  const value = Number(params.get(key));
  return Number.isSafeInteger(value) && value > 0 && value < 1e14 ? value : undefined;
}

/** @param {Event} event */
export const valueOf = (event) => /** @type {HTMLInputElement} */ (event.target).value;
