// What a filter measured, with its thresholds marked. A mark follows its widget, before the graph is run again.
import { addPanel, make, short } from "./dom.js";

const BINS = 24;
const HEIGHT = 104;

export function hasThresholds(node) {
  const isFilter = /\/(filters|verification)$/.test(node.constructor.nodeData.category);
  return isFilter && node.widgets?.some((widget) => /^(min|max)_/.test(widget.name));
}

export function addHistogram(node) {
  const panel = make("div", { className: "shotwright histogram" });
  const chooser = make("select", { title: "Which score to show" });
  let gauges = [];

  function draw() {
    const gauge = gauges.find(({ name }) => name === chooser.value);
    if (!gauge) return panel.replaceChildren(make("p", { className: "hint" }, "No scores yet."));
    const limits = gauge.limits.map((limit) => ({
      ...limit,
      value: node.widgets.find(({ name }) => name === limit.widget)?.value ?? limit.value,
    }));
    const passes = (value) => limits.every((limit) => (limit.side === "min" ? value >= limit.value : value <= limit.value));
    const passing = Math.round((gauge.count * gauge.values.filter(passes).length) / gauge.values.length);
    const tally = make("span", { className: "tally" }, `${passing} of ${gauge.count} pass`);
    if (!chooser.isConnected) panel.replaceChildren(make("header", {}, chooser, make("span")), make("div"), make("footer"));
    const [header, bars, ends] = panel.children;
    header.lastChild.replaceWith(tally);
    const [low, high] = range(gauge.values, limits);
    bars.replaceWith(chart(gauge.values, limits, passes, low, high));
    ends.replaceChildren(make("span", {}, short(low)), make("span", {}, short(high)));
  }

  chooser.onchange = draw;
  const before = node.onWidgetChanged;
  node.onWidgetChanged = function (...change) {
    before?.apply(this, change);
    draw();
  };
  addPanel(node, "histogram", panel, HEIGHT, HEIGHT);
  draw();

  return (given) => {
    const chosen = chooser.value;
    if (given.length !== gauges.length || given.some(({ name }, place) => name !== gauges[place].name)) {
      chooser.replaceChildren(...given.map(({ name }) => new Option(name, name, false, name === chosen)));
    }
    gauges = given;
    draw();
  };
}

// A limit far beyond every value would squeeze them all into one bar, so it is left off the chart.
function range(values, limits) {
  const [least, most] = [values[0], values.at(-1)];
  const reach = 2 * Math.max(most - least, Math.abs(most), 0.01);
  const near = limits.map(({ value }) => value).filter((value) => value >= least - reach && value <= most + reach);
  const [low, high] = [Math.min(least, ...near), Math.max(most, ...near)];
  return high > low ? [low, high] : [low, low + (Math.abs(low) || 1)];
}

function chart(values, limits, passes, low, high) {
  const share = (value) => (value - low) / (high - low);
  const bins = Array.from({ length: BINS }, () => ({ kept: 0, dropped: 0 }));
  for (const value of values) bins[Math.min(BINS - 1, Math.floor(BINS * share(value)))][passes(value) ? "kept" : "dropped"]++;
  const tallest = Math.max(...bins.map(({ kept, dropped }) => kept + dropped));
  const part = (bin, side) => make("i", { className: side, style: `height: ${(100 * bin[side]) / tallest}%` });
  const marks = limits
    .filter(({ value }) => value >= low && value <= high)
    .map(({ side, value }) =>
      make(
        "b",
        { className: `mark ${share(value) > 0.5 ? "right" : "left"}`, style: `left: ${100 * share(value)}%` },
        make("span", {}, `${side} ${short(value)}`),
      ),
    );
  return make("div", { className: "bars" }, bins.map((bin) => make("div", {}, part(bin, "dropped"), part(bin, "kept"))), marks);
}
