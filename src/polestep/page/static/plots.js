// Plots of the last ten seconds. A sample is the time, and then each line of each chart.

import { element, setText } from "./dom.js";

const WINDOW = 10; // s
const LEAST_SPAN = 0.02; // of an axis, so that a rig at rest shows a flat line and not its noise
const LEAST_ANGLE_SPAN = 2; // degrees
const OVERHANG = 0.03; // of a step between marks, by which a line may pass the last one
const MARGIN = { left: 42, right: 12, top: 7, bottom: 18 }; // px

export class Plots {
  #root;
  #charts = [];
  #samples = [];
  #isReplay = false;
  #isStale = false;

  constructor(root) {
    this.#root = root;
    new ResizeObserver(() => this.#drawSoon()).observe(root);
  }

  build(charts, isReplay) {
    let column = 0;
    this.#isReplay = isReplay;
    this.#charts = charts.map(({ title, isAngle, lines }) => {
      const canvas = element("canvas", { role: "img", ariaLabel: title });
      const made = lines.map(([label, colour]) => makeLine(label, colour, ++column, lines.length));
      const legend = element("span", { className: "legend" }, ...made.map((line) => line.key));
      const caption = element("figcaption", {}, element("b", {}, title), legend);
      return { figure: element("figure", {}, caption, canvas), canvas, isAngle, lines: made };
    });
    this.#root.replaceChildren(...this.#charts.map((chart) => chart.figure));
  }

  add(samples, afresh) {
    if (!(samples.length || afresh)) return;
    const all = afresh ? samples : this.#samples.concat(samples);
    this.#samples = all.filter(([time]) => time >= all.at(-1)[0] - WINDOW);
    this.#drawSoon();
  }

  #drawSoon() {
    if (this.#isStale) return;
    this.#isStale = true;
    requestAnimationFrame(() => {
      this.#isStale = false;
      // A live plot ends at 0, which is now. A replay's has the recording's own time.
      const newest = this.#samples.at(-1)?.[0] ?? 0;
      const end = this.#isReplay ? Math.max(newest, WINDOW) : newest;
      for (const chart of this.#charts) draw(chart, this.#samples, end, this.#isReplay ? 0 : end);
    });
  }
}

/** A chart with one line shows its newest value, and one with several names them. */
function makeLine(label, colour, column, linesInChart) {
  const key = element("span", {}, label);
  key.style.color = colour;
  return { colour, column, key, showsValue: linesInChart === 1 };
}

/** Return round marks, the first and last of which enclose all the values. */
export function axisMarks(values, leastSpan) {
  const least = values.length ? Math.min(...values) : 0;
  const most = values.length ? Math.max(...values) : 0;
  const padding = Math.max(leastSpan - (most - least), 0) / 2;
  const low = least - padding;
  const high = most + padding;
  const roughStep = (high - low) / 3;
  const decade = 10 ** Math.floor(Math.log10(roughStep));
  const factor = [1, 2, 5].find((candidate) => candidate * decade >= roughStep) ?? 10;
  const step = factor * decade;
  const first = Math.floor(low / step + OVERHANG);
  const last = Math.ceil(high / step - OVERHANG);
  const count = Math.min(last - first, 8) + 1;
  return Array.from({ length: count }, (_, index) => (first + index) * step);
}

function format(value, digits) {
  return String(Number(value.toPrecision(digits))).replace("-", "−");
}

function draw({ canvas, isAngle, lines }, samples, end, timeZero) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio; // which also clears it
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);

  const values = lines.flatMap(({ column }) => samples.map((sample) => sample[column]));
  const known = values.filter((value) => value !== null);
  const marks = axisMarks(known, isAngle ? LEAST_ANGLE_SPAN : LEAST_SPAN);
  canvas.dataset.range = `${marks[0]} ${marks.at(-1)}`;
  const right = width - MARGIN.right;
  const bottom = height - MARGIN.bottom;
  const x = (time) => right - ((end - time) / WINDOW) * (right - MARGIN.left);
  const y = (value) =>
    bottom - ((value - marks[0]) / (marks.at(-1) - marks[0])) * (bottom - MARGIN.top);

  Object.assign(pen, { font: "10px system-ui, sans-serif", textBaseline: "middle" });
  pen.textAlign = "right";
  for (const mark of marks) {
    pen.fillStyle = mark === 0 ? "#ced4da" : "#eef0f3";
    pen.fillRect(MARGIN.left, Math.round(y(mark)), right - MARGIN.left, 1);
    pen.fillStyle = "#69727c";
    pen.fillText(format(mark, 6), MARGIN.left - 6, y(mark));
  }
  pen.textAlign = "center";
  const shownEnd = end - timeZero;
  for (let time = 2 * Math.floor(shownEnd / 2); time >= shownEnd - WINDOW; time -= 2) {
    pen.fillText(`${format(time, 6)} s`, x(time + timeZero), height - 6);
  }

  Object.assign(pen, { lineWidth: 1.6, lineJoin: "round" });
  for (const { colour, column, key, showsValue } of lines) {
    let last = null;
    pen.beginPath();
    for (const sample of samples) {
      const value = sample[column];
      const hasWrapped = isAngle && Math.abs(value - last) > 180;
      if (value !== null) {
        if (last === null || hasWrapped) pen.moveTo(x(sample[0]), y(value));
        else pen.lineTo(x(sample[0]), y(value));
      }
      last = value;
    }
    pen.strokeStyle = colour;
    pen.stroke();
    if (showsValue) setText(key, last === null ? "" : format(last, 3));
  }
}
