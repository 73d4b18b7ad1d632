// Draws the page that `banditctl simulate --html` writes.
import {COLOURS, LineChart, element, swatch} from "../../../server/http/web/chart.js";
import {count, figure, percent, plural} from "../../../server/http/web/format.js";

/**
 * @typedef {"reward" | "regret" | "bestShare"} Figure
 * @typedef {{label: string, value?: number, regretP95: number, decisions: number[], means: Record<Figure, number[]>,
 *   errors: Record<Figure, number[]>}} Variant Its errors are standard errors.
 * @type {{title: string, swept: string, runs: number, warmUp: number, variants: Variant[]}}
 */
const {title, swept, runs, warmUp, variants} = JSON.parse(document.getElementById("study")?.textContent ?? "");

/** @type {(variant: Variant, name: Figure) => [number, number]} A figure at the end of the runs, and its standard error. */
const final = ({means, errors}, name) => [means[name].at(-1) ?? 0, errors[name].at(-1) ?? 0];
const best = variants.reduce((a, b) => (final(b, "reward")[0] > final(a, "reward")[0] ? b : a));
/** @param {number} value */
const precise = (value) => value.toLocaleString("en-US", {maximumSignificantDigits: 4});

/** @param {Variant} variant */
function colourOf(variant) {
  const i = variants.indexOf(variant);
  if (variants.length <= COLOURS.length) return COLOURS[i];
  // A long sweep goes from blue to orange, and its best is green.
  if (variant === best) return COLOURS[2];
  const mix = i / (variants.length - 1);
  return `#${[[31, 217], [111, 115], [224, 13]].map(([from, to]) => Math.round(from + mix * (to - from)).toString(16).padStart(2, "0")).join("")}`;
}

/** @param {Variant} variant */
function standing(variant) {
  const [[mean, error], [bestMean, bestError]] = [final(variant, "reward"), final(best, "reward")];
  if (variants.length === 1) return "";
  if (variant === best) return element("span", "badge BEST", "best");
  return runs > 1 && bestMean - mean <= 1.96 * Math.hypot(error, bestError) ? element("span", "badge", "not clearly worse") : "";
}

function summaryTable() {
  /** @type {(variant: Variant, name: Figure) => string} */
  const withError = (variant, name) => `${precise(final(variant, name)[0])} ± ${figure(final(variant, name)[1])}`;
  const labels = ["Mean reward", "Regret", "95th percentile of regret"];
  const rows = variants.map((variant) => element("tr", "",
    element("td", "name", swatch(colourOf(variant)), variant.label, " ", standing(variant)),
    ...[withError(variant, "reward"), withError(variant, "regret"), precise(variant.regretP95)].map((text, i) => {
      const cell = element("td", "number", text);
      cell.dataset.label = labels[i];
      return cell;
    })));
  return element("table", "", element("thead", "", element("tr", "", element("th", "", "Policy"), ...labels.map((label) => element("th", "number", label)))),
    element("tbody", "", ...rows));
}

/** @type {(label: string, name: Figure, format: (value: number) => string) => ChartSpec} */
const curves = (label, name, format) => ({
  label, format, xLabel: "decisions", formatX: (x) => `After ${count(x)} decisions`, fromZero: name !== "reward",
  lines: variants.map((variant) => ({label: variant.label + (variant === best && variants.length > 1 ? " (best)" : ""), colour: colourOf(variant),
    kind: variant === best ? "heavy" : undefined, xs: variant.decisions, values: variant.means[name],
    // The bands of many lines would hide them all.
    errors: variant === best || variants.length <= 5 ? variant.errors[name] : undefined})),
});

const specs = [curves("Running mean reward", "reward", precise), curves("Regret", "regret", precise),
  {...curves("Traffic share of the best arm", "bestShare", percent), formatTick: (/** @type {number} */ share) => `${figure(100 * share)}%`}];
const sweep = [...new Map(variants.flatMap((variant) => (variant.value === undefined ? [] : [[variant.value, variant]])))].sort(([a], [b]) => a - b);
if (sweep.length > 0) {
  specs.push({label: `Final mean reward against ${swept}`, xLabel: swept, format: precise, formatX: (x) => `${swept} = ${x}`,
    marks: best.value === undefined ? [] : [{at: best.value, label: "The best"}],
    lines: [{label: "mean reward", colour: COLOURS[0], kind: "dots", xs: sweep.map(([value]) => value),
      values: sweep.map(([, variant]) => final(variant, "reward")[0]), errors: sweep.map(([, variant]) => final(variant, "reward")[1])}]});
}

document.title = title;
document.querySelector("main")?.append(
  element("h1", "", title),
  element("p", "quiet", `Means of ${plural(runs, "simulated run")} of each. The table gives their standard errors, and the charts 95% intervals.`,
    warmUp > 0 ? ` The first ${count(warmUp)} decisions are a warm-up, and are left out.` : ""),
  element("section", "card", summaryTable()),
  element("section", "card charts", ...specs.map((spec) => element("figure", "", element("figcaption", "", spec.label), Object.assign(new LineChart(), {spec})))));
