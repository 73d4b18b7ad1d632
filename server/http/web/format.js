// Numbers, times and names in words. Proto3 JSON gives a count as a string.

/** @param {number | string} value */
export const count = (value) => Math.round(Number(value)).toLocaleString("en-US");

/** @param {number} value */
export const figure = (value) => (Math.abs(value) >= 1000 ? count(value) : value.toLocaleString("en-US", {maximumSignificantDigits: 3}));

/** @param {number} value A sum of money. */
export const money = (value) => (value !== 0 && Math.abs(value) < 0.01 ? figure(value)
  : value.toLocaleString("en-US", {minimumFractionDigits: 2, maximumFractionDigits: 2}));

/**
 * @param {number} value A sum of rewards.
 * @param {string} [kind] Their kind.
 */
export const sum = (value, kind) => (kind === "CLICK" ? count(value) : money(value));

/** @param {number} value */
export const compact = (value) => value.toLocaleString("en-US", {notation: "compact", maximumSignificantDigits: 5});

/** @param {number} share */
export const percent = (share) => `${(100 * share).toFixed(1)}%`;

/** @param {number} share */
export const signedPercent = (share) => (share > 0 ? "+" : "") + percent(share);

/** @param {number} probability It is never shown as certain. */
export const chance = (probability) => (probability > 0.999 ? ">99.9%" : probability < 0.001 ? "<0.1%" : percent(probability));

/** @param {string} name Such as NOT_STARTED. */
export const inWords = (name) => name.toLowerCase().replaceAll("_", " ");

/**
 * @param {number | string} number
 * @param {string} noun
 */
export const plural = (number, noun) => `${count(number)} ${noun}${Number(number) === 1 ? "" : "s"}`;

/** @param {number | string} time It is shown in the reader's zone. */
export const dateTime = (time) => new Date(time).toLocaleString("en-GB", {dateStyle: "medium", timeStyle: "medium"});

/** @param {number} millis */
export function duration(millis) {
  const units = /** @type {const} */ ([[86_400_000, "day"], [3_600_000, "hour"], [60_000, "minute"], [1000, "second"], [1, "millisecond"]]);
  const [size, unit] = units.find(([length]) => millis % length === 0) ?? units[4];
  return millis === size ? unit : plural(millis / size, unit);
}
