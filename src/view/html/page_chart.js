// Line charts, from the values that chart_page_value() makes.

const CHART_LETTER_PX = 6.6;

function chartShape(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  fill(node, children.flat());
  return node;
}

// Turns positions from 0 to 1 into pixels.
function chartFrame(chart, width, height) {
  const letters = Math.max(...chart.y.ticks.map((tick) => tick.label.length));
  const [left, right] = [14 + letters * CHART_LETTER_PX, width - 28];
  const [top, bottom] = [8, height - (chart.x.title ? 38 : 22)];
  return {x: (at) => left + at * (right - left), y: (at) => bottom - at * (bottom - top)};
}

function chartAxes(chart, {x, y}) {
  const shapes = chart.y.ticks.flatMap(({at, label}) => [
    chartShape("line.rule", {x1: x(0), x2: x(1), y1: y(at), y2: y(at)}),
    chartShape("text", {x: x(0) - 6, y: y(at) + 4, "text-anchor": "end"}, label),
  ]);
  const centred = (at, drop, text) =>
    chartShape("text", {x: x(at), y: y(0) + drop, "text-anchor": "middle"}, text);
  let freeFrom = -Infinity;
  for (const {at, label} of chart.x.ticks) {
    const half = (label.length * CHART_LETTER_PX) / 2 + 3;
    if (!label || x(at) - half < freeFrom) continue;
    freeFrom = x(at) + half;
    shapes.push(chartShape("line.rule", {x1: x(at), x2: x(at), y1: y(0) + 4, y2: y(1)}));
    shapes.push(centred(at, 16, label));
  }
  return [...shapes, centred(0.5, 32, chart.x.title)];
}

// A label takes the highest of a few lines where it has room, or else shows only as a tooltip.
function chartMarkers(chart, {x, y}) {
  const freeFrom = [0, 0, 0, 0];
  return chart.markers.map(({at, label, tone}) => {
    const width = label.length * CHART_LETTER_PX;
    const flips = x(at) + 5 + width > x(1);
    const start = flips ? x(at) - 5 - width : x(at) + 5;
    const line = freeFrom.findIndex((from) => from <= start);
    if (line >= 0) freeFrom[line] = start + width + 4;
    const place = {x: x(at) + (flips ? -5 : 5), y: y(1) + 13 + 14 * line};
    return chartShape(
      `g.marker.${tone}`,
      {},
      chartShape(
        "line",
        {x1: x(at), x2: x(at), y1: y(0), y2: y(1)},
        chartShape("title", {}, label),
      ),
      line >= 0 && chartShape("text", {...place, "text-anchor": flips ? "end" : "start"}, label),
    );
  });
}

const chartSeriesClass = (index) => `series-${index % 4}`;

function chartSeries({points}, index, {x, y}) {
  const hasRoom = points.length * 6 < x(1) - x(0);
  const dot = ([atX, atY]) => chartShape("circle", {cx: x(atX), cy: y(atY), r: 2.2});
  return chartShape(
    `g.${chartSeriesClass(index)}`,
    {},
    chartShape("polyline", {points: points.map(([atX, atY]) => `${x(atX)},${y(atY)}`).join(" ")}),
    hasRoom ? points.map(dot) : [],
  );
}

// A line that the pointer, a finger or the arrow keys move from point to point, and the values there.
class ChartCursor {
  constructor(chart, svg, describe) {
    Object.assign(this, {chart, svg, describe});
    const positions = chart.series.flatMap(({points}) => points.map(([at]) => at));
    this.stops = [...new Set(positions)].sort((a, b) => a - b);
    this.stop = this.stops.length - 1;
    this.line = chartShape("line.cursor", {});
    this.readout = element("span.readout", {ariaLive: "polite"});
    const point = ({clientX}) => {
      const {x} = this.frame;
      this.moveTo(this.nearest((clientX - svg.getBoundingClientRect().x - x(0)) / (x(1) - x(0))));
    };
    svg.onpointermove = point;
    svg.onpointerdown = (event) => {
      point(event);
      svg.focus({preventScroll: true}); // which keeps the values in view when the finger has left
    };
    svg.onkeydown = (event) => this.onKey(event);
  }

  nearest(at) {
    const distance = (stop) => Math.abs(this.stops[stop] - at);
    return this.stops.reduce((best, _, stop) => (distance(stop) < distance(best) ? stop : best), 0);
  }

  onKey(event) {
    const marked = this.chart.markers.map(({at}) => this.nearest(at)).sort((a, b) => a - b);
    dispatchKey(event, {
      ArrowLeft: () => this.moveTo(this.stop - 1),
      ArrowRight: () => this.moveTo(this.stop + 1),
      PageUp: () => this.moveTo(marked.findLast((stop) => stop < this.stop) ?? 0),
      PageDown: () => this.moveTo(marked.find((stop) => stop > this.stop) ?? Infinity),
      Home: () => this.moveTo(0),
      End: () => this.moveTo(Infinity),
    });
  }

  moveTo(stop) {
    this.stop = Math.max(0, Math.min(stop, this.stops.length - 1));
    const at = this.stops[this.stop];
    const {x, y} = this.frame;
    for (const [name, value] of Object.entries({x1: x(at), x2: x(at), y1: y(0), y2: y(1)}))
      this.line.setAttribute(name, value);
    this.readout.textContent = this.describe
      ? this.describe(this.chart.series[0].points.findIndex((point) => point[0] === at))
      : this.valuesAt(at);
  }

  valuesAt(at) {
    const found = this.chart.series.flatMap(({name, points}) =>
      points
        .filter((point) => point[0] === at)
        .map(([, , x, y]) => ({x, text: `${name} ${y}`.trim()})),
    );
    return `${found[0].x}: ${found
      .slice(0, 8)
      .map(({text}) => text)
      .join(", ")}`;
  }
}

// A node that draws itself once it is in the document, and again when its width changes.
// `describe`, if given, words the readout from the index of a point of the first series.
function lineChart(chart, height = 260, describe = null) {
  if (!chart) return element("p.empty", {}, "There is nothing to draw.");
  const keys = chart.series.map(
    ({name}, index) => name && element(`span.key.${chartSeriesClass(index)}`, {}, name),
  );
  const label = `${chart.y.title || "Chart"}: the arrow keys move among its values`;
  const svg = chartShape("svg", {height, role: "application", tabindex: 0, "aria-label": label});
  const cursor = new ChartCursor(chart, svg, describe);
  const title = chart.y.title && element("span", {}, chart.y.title);
  const figure = element(
    "figure.chart",
    {},
    element("figcaption", {}, title, keys, cursor.readout),
    svg,
  );
  new ResizeObserver(() => {
    const frame = chartFrame(chart, svg.clientWidth, height);
    const curves = chart.series.map((series, index) => chartSeries(series, index, frame)).reverse();
    fill(svg, [...chartAxes(chart, frame), ...curves, ...chartMarkers(chart, frame), cursor.line]);
    cursor.frame = frame;
    cursor.moveTo(cursor.stop);
  }).observe(svg);
  return figure;
}
