// The heap over the run, as stacked layers: one for each of the lines that held most, and one for all
// the others. A sample holds until the next. A line above them shows how high the heap went in
// between. The key gives what each layer held at the cursor, which starts at the peak.

const HEAP_UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

function formatBytes(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), HEAP_UNITS.length - 1);
  const amount = bytes / 1024 ** power;
  return `${amount < 1000 ? Number(amount.toPrecision(3)) : Math.round(amount)} ${HEAP_UNITS[power]}`;
}

class HeapChart {
  constructor(report, {times, bytes, highest, layers}) {
    [this.times, this.bytes, this.highest] = [times, bytes, highest].map((all) => all.map(Number));
    this.end = this.times.at(-1) || 1;
    this.top = Math.max(...this.highest, 1);
    this.peak = this.bytes.lastIndexOf(Math.max(...this.bytes));
    this.layers = layers.map(({place, bytes}, index) => ({
      bytes: bytes.map(Number),
      colour: `layer-${index}`,
      label: report.placeLink(
        place,
        report.describe(place.function).short,
        place.line ? element("span.dim", {}, ` ${report.placeText(place)}`) : "",
      ),
    }));
    const rest = this.bytes.map((all, i) => this.layers.reduce((sum, {bytes}) => sum - bytes[i], all));
    if (rest.some(Boolean)) this.layers.push({bytes: rest, colour: "other", label: "all others"});
    for (const layer of this.layers) layer.amount = element("td.number", {});
    this.readout = element("span", {role: "status"});
    this.cursor = chartShape("line.cursor", {});
    this.svg = chartShape("svg", {
      tabindex: 0,
      role: "application",
      "aria-label": "The heap over time: the arrow keys move among its samples",
    });
    this.listen();
  }

  node() {
    const rows = this.layers.map(({colour, label, amount}) =>
      element("tr", {}, amount, element(`td.name.${colour}`, {}, label)),
    );
    new ResizeObserver(() => this.draw()).observe(this.svg);
    this.moveTo(this.peak);
    return element(
      "figure.chart.heap",
      {},
      this.svg,
      element(
        "figcaption",
        {},
        element("p", {}, this.readout, originBadge("measured")),
        element("table", {}, element("tbody", {}, rows.reverse())),
      ),
    );
  }

  // The corners of a level that stays as it is from each sample to the next.
  steps(levels) {
    const {x, y} = this.frame;
    return levels.flatMap((level, i) =>
      [this.times[i], this.times[i + 1] ?? this.end].map(
        (time) => `${x(time / this.end)},${y(level / this.top)}`,
      ),
    );
  }

  draw() {
    const ticks = (shares, label) => shares.map((at) => ({at, label: label(at)}));
    const axes = {
      x: {
        ticks: ticks([0, 0.25, 0.5, 0.75, 1], (at) => formatShort(Math.round(at * this.end))),
        title: "instructions",
      },
      y: {ticks: ticks([0, 0.5, 1], (at) => formatBytes(Math.round(at * this.top)))},
    };
    const {width, height} = this.svg.getBoundingClientRect();
    const {x, y} = (this.frame = chartFrame(axes, width, height));
    if (x(1) <= x(0) || y(0) <= y(1)) return;
    let below = this.bytes.map(() => 0);
    const areas = this.layers.map(({bytes, colour}) => {
      const above = below.map((level, i) => level + bytes[i]);
      const points = [...this.steps(above), ...this.steps(below).reverse()].join(" ");
      below = above;
      return chartShape(`polygon.${colour}`, {points});
    });
    // What is highest before a sample belongs to the stretch that starts at the one before, unless
    // it is that sample itself.
    const between = this.bytes.map((bytes, i) =>
      this.highest[i + 1] > this.bytes[i + 1] ? this.highest[i + 1] : bytes,
    );
    const outline = chartShape("polyline.highest", {points: this.steps(between).join(" ")});
    fill(this.svg, [...chartAxes(axes, this.frame), ...areas, outline, this.cursor]);
    this.moveTo(this.sample);
  }

  moveTo(sample) {
    const at = (this.sample = Math.max(0, Math.min(sample, this.times.length - 1)));
    const when = at === this.peak ? "At the peak" : `After ${formatShort(this.times[at])} instructions`;
    this.readout.textContent = `${when}: ${formatBytes(this.bytes[at])}`;
    for (const {amount, bytes} of this.layers) amount.textContent = formatBytes(bytes[at]);
    if (!this.frame) return;
    const {x, y} = this.frame;
    const left = x(this.times[at] / this.end);
    for (const [name, value] of Object.entries({x1: left, x2: left, y1: y(0), y2: y(1)}))
      this.cursor.setAttribute(name, value);
  }

  listen() {
    const {svg} = this;
    svg.onpointermove = svg.onpointerdown = ({clientX}) => {
      const {x} = this.frame;
      const time = (this.end * (clientX - svg.getBoundingClientRect().x - x(0))) / (x(1) - x(0));
      this.moveTo(this.times.findLastIndex((start) => start <= time));
    };
    svg.onpointerleave = ({pointerType}) => pointerType === "mouse" && this.moveTo(this.peak);
    svg.onkeydown = (event) =>
      dispatchKey(event, {
        ArrowLeft: () => this.moveTo(this.sample - 1),
        ArrowRight: () => this.moveTo(this.sample + 1),
        Home: () => this.moveTo(0),
        End: () => this.moveTo(Infinity),
      });
  }
}
