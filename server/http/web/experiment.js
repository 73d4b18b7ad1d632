import {colourOf, drawCharts} from "./charts.js";
import {badge, byId, count, figure, make, numberCell, percent} from "./dom.js";

const MAX_ARM_ROWS = 15;

/** @param {Details["report"]} report */
function describeGain({gainOverEqualSplit: gain, gainLow, gainHigh, rewardSum}) {
  if (gainLow === undefined || gainHigh === undefined) return "Unknown";
  if (gainLow <= 0 && gainHigh >= 0) return "Not clear yet";
  const base = rewardSum - gain;
  const sign = gain > 0 ? "+" : "";
  return sign + figure(gain) + (base > 0 ? ` (${sign}${percent(gain / base)})` : "");
}

/** @param {Details["report"]} report */
function showFigures(report) {
  const figures = [
    ["Decisions", count(report.decisions)],
    ["Mean reward", report.arms.some((arm) => Number(arm.observations) > 0) ? figure(report.meanReward) : "–"],
    ["Gain over an equal split", describeGain(report)],
  ];
  if (report.epsilon !== undefined) figures.push(["Epsilon", figure(report.epsilon)]);
  byId("figures").replaceChildren(...figures.map(([name, value]) => make("div", "", make("dt", "", name), make("dd", "", value))));
}

/**
 * @param {ArmReport["estimate"]} estimate
 * @param {string} colour
 * @param {(value: number) => number} place Where a value lies on the shared scale, from 0 to 100.
 */
function intervalCell(estimate, colour, place) {
  const cell = make("td", "");
  if (!estimate) return cell;
  const range = make("span", "");
  const point = make("span", "point");
  Object.assign(range.style, {left: `${place(estimate.low)}%`, right: `${100 - place(estimate.high)}%`, background: colour});
  Object.assign(point.style, {left: `${place(estimate.mean)}%`, background: colour});
  const text = make("div", "quiet", `${figure(estimate.low)} to ${figure(estimate.high)}`);
  cell.append(make("div", "interval", text, make("div", "track", range, point)));
  return cell;
}

/** @param {Details} details */
function showArms(details) {
  const all = details.report.arms;
  const search = byId("arm-search").value.toLowerCase();
  const found = all.filter((arm) => arm.name.toLowerCase().includes(search));
  const arms = found.sort((a, b) => b.probabilityBest - a.probabilityBest || b.share - a.share).slice(0, MAX_ARM_ROWS);
  const bounds = arms.flatMap(({estimate}) => (estimate ? [estimate.low, estimate.high] : []));
  const low = Math.min(...bounds);
  const span = Math.max(...bounds) - low || 1;

  byId("arms").replaceChildren(...arms.map((arm) => {
    const colour = colourOf(details, arm.name);
    const swatch = make("span", "swatch");
    swatch.style.background = colour;
    return make("tr", "",
      Object.assign(make("td", "", swatch, arm.name), {title: arm.name}),
      numberCell(count(arm.selections)),
      numberCell(percent(arm.share)),
      numberCell(Number(arm.observations) > 0 ? figure(arm.meanReward) : "–"),
      numberCell(arm.estimate ? figure(arm.estimate.mean) : "–"),
      intervalCell(arm.estimate, colour, (value) => (100 * (value - low)) / span),
      make("td", "number", arm.state === "ACTIVE" ? percent(arm.probabilityBest) : badge(arm.state)));
  }));
  byId("arm-search").hidden = all.length <= MAX_ARM_ROWS;
  byId("more-arms").textContent = found.length > arms.length ? `The likeliest ${arms.length} of ${count(found.length)} arms.` : "";
}

/** @param {Details} details */
export function showExperiment(details) {
  const {report} = details;
  byId("name").textContent = report.name;
  byId("state").replaceChildren(badge(report.state));
  byId("verdict").textContent = report.verdict;
  byId("warnings").replaceChildren(...report.warnings.map((warning) => make("li", "", warning)));
  byId("settings").textContent = `Policy: ${details.policy}. Reward: ${details.reward}. Stops: ${details.stops}.`;
  byId("segments-card").hidden = report.segments.length === 0;
  byId("segments").replaceChildren(...report.segments.map((segment) => make("tr", "",
    ...[segment.feature, segment.value, segment.leader].map((text) => make("td", "", text)),
    numberCell(figure(segment.meanReward)),
    numberCell(percent(segment.probabilityBest)))));
  showFigures(report);
  showArms(details);
  drawCharts(details);
}
