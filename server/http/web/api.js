// The public API, over Connect. The token lasts as long as the browser's tab.

// A call that hangs is given up after this long, so that the next can try a new connection.
const TIMEOUT_MILLIS = 30_000;

export class CallError extends Error {
  /**
   * @param {string} code One of Connect's, such as "not_found", or "unreachable" if no answer came.
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

export const hasToken = () => sessionStorage.getItem("token") !== null;

/** @param {string} [token] Left out, it is forgotten. */
export function setToken(token) {
  if (token === undefined) sessionStorage.removeItem("token");
  else sessionStorage.setItem("token", token.replace(/[^!-~]/g, ""));
}

/**
 * @template {keyof Answers} Method
 * @param {Method} method
 * @param {object} request
 * @param {AbortController} [controller] It cancels the call.
 * @returns {Promise<Answers[Method]>}
 */
export async function call(method, request, controller = new AbortController()) {
  const headers = {"content-type": "application/json", ...(hasToken() && {authorization: `Bearer ${sessionStorage.getItem("token")}`})};
  const timer = setTimeout(() => controller.abort(), TIMEOUT_MILLIS);
  let response, answer;
  try {
    response = await fetch(`bandit.v1.Experiments/${method}`, {method: "POST", headers, body: JSON.stringify(request), signal: controller.signal});
    answer = await response.json();
  } catch {
    throw new CallError("unreachable", "The server is not answering.");
  } finally {
    clearTimeout(timer);
  }
  if (!response.ok) throw new CallError(answer.code, answer.message);
  return answer;
}
