// The element <line-chart>, which draws its `spec` with uPlot. The page of a simulation uses it too.
import {compact, count, dateTime} from "./format.js";

export const COLOURS = ["#1f6fe0", "#d9730d", "#148a5c", "#b548c6", "#d23f57", "#0e8ca3", "#7a6a1c", "#5b4bd6"];
export const GREY = "#7d8898";
const FONT = "12px system-ui, sans-serif";
// An interval of 95% reaches this many standard errors to each side.
const Z = 1.96;

/**
 * Spells times as finely as the step between them needs, with the date wherever it changes.
 * @param {number[]} ticks
 * @param {number} step
 */
function timeLabels(ticks, step) {
  /** @type {(time: number, parts: Intl.DateTimeFormatOptions) => string} */
  const spell = (time, parts) => new Date(time).toLocaleString("en-GB", parts);
  /** @type {Intl.DateTimeFormatOptions[]} */
  const [upper, lower] = step >= 86_400_000 ? [{day: "numeric", month: "short"}, {year: "numeric"}] : [
    {hour: "2-digit", minute: "2-digit", second: step < 60_000 ? "2-digit" : undefined, fractionalSecondDigits: step < 1000 ? 1 : undefined},
    {day: "numeric", month: "short"}];
  return ticks.map((time, i) => spell(time, upper) + (i > 0 && spell(ticks[i - 1], lower) === spell(time, lower) ? "" : `\n${spell(time, lower)}`));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children Text stays text.
 */
export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), {className});
  made.append(...children);
  return made;
}

/** @param {string} colour */
export function swatch(colour) {
  const made = element("span", "swatch");
  made.style.background = colour;
  return made;
}

/**
 * Draws the shaded stretches, the marks and the intervals, under the lines.
 * @param {import("uplot")} plot
 * @param {ChartSpec} spec
 */
function drawBackground(plot, {shades = [], marks = [], lines}) {
  const {ctx, bbox} = plot;
  const pixel = devicePixelRatio;
  /** @type {(value: number, scale?: string) => number} */
  const place = (value, scale = "x") => plot.valToPos(value, scale, true);
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  ctx.fillStyle = "#fbf0d4";
  for (const {from, to} of shades) ctx.fillRect(place(from), bbox.top, place(to) - place(from), bbox.height);
  ctx.fillStyle = "#5a6575";
  for (const {at} of marks) {
    for (let y = 0; y < bbox.height; y += 6 * pixel) ctx.fillRect(place(at), bbox.top + y, pixel, 3 * pixel);
    ctx.fillRect(place(at) - 3 * pixel, bbox.top, 7 * pixel, 5 * pixel);
  }
  for (const {xs, values, errors, colour, kind} of lines) {
    if (!errors) continue;
    /** @type {(i: number, side: number) => number} */
    const edge = (i, side) => place((values[i] ?? 0) + side * Z * errors[i], "y");
    ctx.fillStyle = kind === "dots" ? colour : `${colour}30`;
    ctx.beginPath();
    if (kind === "dots") {
      xs.forEach((x, i) => {
        ctx.rect(place(x) - pixel, edge(i, 1), 2 * pixel, edge(i, -1) - edge(i, 1));
        for (const side of [1, -1]) ctx.rect(place(x) - 5 * pixel, edge(i, side), 10 * pixel, pixel);
      });
    } else {
      xs.forEach((x, i) => ctx.lineTo(place(x), edge(i, 1)));
      for (let i = xs.length - 1; i >= 0; --i) ctx.lineTo(place(xs[i]), edge(i, -1));
    }
    ctx.fill();
  }
  ctx.restore();
}

/**
 * The range of what lies between two values of x, with its intervals.
 * @param {ChartSpec} spec
 * @param {number} from
 * @param {number} to
 * @returns {import("uplot").Range.MinMax}
 */
function verticalRange({lines, fromZero}, from, to) {
  const seen = lines.flatMap(({xs, values, errors}) => values.flatMap((value, i) => (
    value === null || xs[i] < from || xs[i] > to ? [] : [value - Z * (errors?.[i] ?? 0), value + Z * (errors?.[i] ?? 0)])));
  if (fromZero || seen.length === 0) seen.push(0);
  const [low, high] = [Math.min(...seen), Math.max(...seen)];
  const margin = (high - low) / 15 || Math.abs(high) / 10 || 1;
  return [low >= 0 ? Math.max(low - margin, 0) : low - margin, high + margin];
}

/**
 * @param {ChartLine} line
 * @returns {import("uplot").Series}
 */
function seriesOf({label, colour, kind}) {
  if (kind === "bars") return {label, fill: colour, width: 0, points: {show: false}, paths: uPlot.paths.bars?.({size: [0.85, 60]})};
  /** @type {import("uplot").Series.Points.Filter} A point with no neighbour has no line to show it. */
  const alone = (plot, index) => Array.from(plot.data[index]).flatMap((value, i, all) => (
    typeof value === "number" && (i === 0 || all[i - 1] === null) && (i + 1 === all.length || all[i + 1] === null) ? [i] : []));
  return {label, stroke: colour, width: kind === "heavy" ? 3.5 : 1.75, dash: kind === "dashed" ? [6, 5] : undefined,
    points: {show: true, size: 6, fill: colour, filter: kind === "dots" ? undefined : alone}};
}

export class LineChart extends HTMLElement {
  /** @type {ChartSpec} */
  #spec = {label: "", lines: [], format: String};
  /** @type {import("uplot") | undefined} */
  #plot;
  #shape = "";
  /** @type {[number, number] | undefined} The reader's zoom, unless the spec takes care of that. */
  #zoom;
  #tip = element("div", "tip");
  #resizes = new ResizeObserver(() => this.#draw());

  /** @param {ChartSpec} spec */
  set spec(spec) {
    const same = JSON.stringify(spec) === JSON.stringify(this.#spec);
    this.#spec = spec;
    if (!same) this.#draw();
  }

  connectedCallback() {
    Object.assign(this, {tabIndex: 0, role: "group", onkeydown: this.#onKey, ondblclick: () => this.#setZoom(), onblur: () => this.#pointAt(-1)});
    this.#tip.role = "status";
    this.#resizes.observe(this);
  }

  disconnectedCallback() {
    this.#resizes.disconnect();
    this.#plot?.destroy();
    this.#plot = undefined;
  }

  /** @returns {[number, number]} */
  #range() {
    const xs = this.#spec.lines.flatMap((line) => line.xs);
    const [low, high] = [Math.min(...xs), Math.max(...xs)];
    const margin = this.#spec.lines.some(({kind}) => kind === "dots") || low === high ? (high - low) / 30 || 1 : 0;
    return this.#zoom ?? this.#spec.range ?? [low - margin, high + margin];
  }

  /** @param {[number, number]} [range] Left out, it shows everything. */
  #setZoom(range) {
    if (this.#spec.onZoom) return this.#spec.onZoom(range);
    this.#zoom = range;
    this.#draw();
  }

  #draw() {
    const {lines, label} = this.#spec;
    if (this.clientWidth === 0 || lines.length === 0) return;
    this.ariaLabel = `${label}. Arrow keys read the values, + zooms in, and Escape zooms out.`;
    const data = uPlot.join(lines.map(({xs, values}) => [xs, values]));
    const shape = JSON.stringify([this.clientWidth, lines.map((line) => [line.label, line.colour])]);
    if (this.#plot && shape === this.#shape) return this.#plot.setData(data);
    this.#shape = shape;
    this.#plot?.destroy();
    this.replaceChildren();
    this.#plot = new uPlot(this.#options(), data, this);
    this.append(this.#tip, element("div", "legend", ...lines.map((line) => element("span", "", swatch(line.colour), line.label))));
  }

  /** @returns {import("uplot").Options} */
  #options() {
    const {time, lines, xLabel} = this.#spec;
    const axis = {stroke: "#5a6575", font: FONT, labelFont: FONT, grid: {stroke: "#1c243010", width: 1}, ticks: {show: false}};
    return {
      width: this.clientWidth,
      height: 230,
      ms: 1,
      padding: [10, 32, 0, 0],
      legend: {show: false},
      cursor: {y: false, drag: {setScale: false, dist: 8}, bind: {dblclick: () => null}},
      scales: {x: {time: Boolean(time), range: () => this.#range()}, y: {range: () => verticalRange(this.#spec, ...this.#range())}},
      axes: [
        {...axis, size: time ? 42 : 26, space: 56, label: xLabel, labelSize: 18,
          values: (_, ticks, _axis, _space, step) => (time ? timeLabels(ticks, step) : ticks.map(compact))},
        {...axis, values: (_, ticks) => ticks.map(this.#spec.formatTick ?? compact),
          size: (_, labels) => 18 + 7 * Math.max(2, ...(labels ?? []).map((text) => text.length))},
      ],
      series: [{}, ...lines.map(seriesOf)],
      hooks: {
        drawClear: [(plot) => drawBackground(plot, this.#spec)],
        setCursor: [(plot) => this.#showTip(plot)],
        setSelect: [(plot) => {
          const {left, width} = plot.select;
          plot.setSelect({left: 0, top: 0, width: 0, height: 0}, false);
          if (width > 0) this.#setZoom([plot.posToVal(left, "x"), plot.posToVal(left + width, "x")]);
        }],
      },
    };
  }

  /** @param {import("uplot")} plot */
  #showTip(plot) {
    const {idx, left = 0} = plot.cursor;
    if (typeof idx !== "number" || left < 0) return this.#tip.replaceChildren();
    const {lines, marks = [], shades = [], format, formatX, time} = this.#spec;
    const x = plot.data[0][idx];
    const rows = lines.flatMap(({label, colour, xs, values, errors}) => {
      const i = xs.indexOf(x);
      const value = values[i] ?? null;
      return value === null ? [] : [element("div", "", swatch(colour), element("span", "", label),
        element("b", "", format(value) + (errors?.[i] ? ` ± ${format(Z * errors[i])}` : "")))];
    });
    const notes = [...shades.filter(({from, to}) => from <= x && x <= to), ...marks.filter(({at}) => plot.valToIdx(at) === idx).slice(0, 3)];
    this.#tip.replaceChildren(element("b", "", (formatX ?? (time ? dateTime : count))(x)),
      ...(rows.length > 0 ? rows : [element("div", "quiet", "Nothing here")]), ...notes.map(({label}) => element("div", "quiet", label)));
    this.#tip.classList.toggle("left", left > plot.over.clientWidth / 2);
  }

  /** @param {number} index Of a point, or -1 for none. */
  #pointAt(index) {
    const plot = this.#plot;
    plot?.setCursor(index < 0 ? {left: -10, top: -10} : {left: Math.max(plot.valToPos(plot.data[0][index], "x"), 0), top: 20});
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const plot = this.#plot;
    if (!plot || event.ctrlKey || event.metaKey || event.altKey) return;
    const [from, to] = this.#range();
    const [first, last] = [plot.valToIdx(from), plot.valToIdx(to)];
    const index = plot.cursor.idx ?? last + 1;
    const target = {ArrowLeft: index - 1, ArrowRight: index + 1, Home: first, End: last}[event.key];
    if (target !== undefined) {
      this.#pointAt(Math.min(Math.max(target, first), last));
    } else if (event.key === "+" || event.key === "=") {
      const centre = plot.data[0][Math.min(index, last)];
      this.#setZoom([(from + centre) / 2, (to + centre) / 2]);
    } else if (event.key === "Escape" || event.key === "-") {
      this.#setZoom();
    } else {
      return;
    }
    event.preventDefault();
  }
}

customElements.define("line-chart", LineChart);
