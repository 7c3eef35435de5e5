// The current event over the run, as a bar for each interval. Bars with the same heaviest function
// have the same colour, so phases stand out. Pointing at one, or dragging over several, shows the
// value of --time that selects them, which is also the view's `time`.

const TIMELINE_HEIGHT_PX = 150;
const TIMELINE_COLOURS = 4;

class TimelineChart {
  constructor(report, data) {
    Object.assign(this, data, data.events[report.event.id], {report});
    // Intervals differ in length, so a bar's height is its count for each 1% of the run.
    this.rates = this.totals.map((total, i) => Number(total) / this.length(i));
    // One sample in a very short interval would dwarf all the others, so those set no scale.
    const isLong = (_, i) => this.length(i) >= 50 / this.totals.length;
    this.top = Math.max(...this.rates.filter(isLong)) || Math.max(...this.rates) || 1;
    this.leaders = this.heaviestFunctions(0, this.totals.length - 1).slice(0, TIMELINE_COLOURS);
    this.chosen = null; // [where the choice began, where it ends]
    this.readout = element("p.timeline-readout", {role: "status"});
    this.svg = chartShape("svg", {
      height: TIMELINE_HEIGHT_PX,
      tabindex: 0,
      role: "group",
      "aria-label": "Intervals: arrow keys choose one, and with Shift several",
    });
    this.listen();
  }

  length(interval) {
    return this.bounds[interval + 1] - this.bounds[interval];
  }

  // Those that are the heaviest of some interval, by what they cost in such intervals.
  heaviestFunctions(first, last) {
    const sums = new Map();
    for (let i = first; i <= last; i++)
      if (Number(this.costs[i]))
        sums.set(this.functions[i], (sums.get(this.functions[i]) ?? 0) + Number(this.costs[i]));
    return [...sums.keys()].sort((a, b) => sums.get(b) - sums.get(a));
  }

  node() {
    const {report} = this;
    const title = element("span", {}, `${report.event.name} in each 1% of the run`);
    const keys = this.leaders.map((id, index) =>
      element(`span.key.${chartSeriesClass(index)}`, {}, report.functionLink(id)),
    );
    const caption = element("figcaption", {}, title, originBadge(this.origin), keys);
    const figure = element("figure.chart.timeline", {}, caption, this.svg, this.readout);
    new ResizeObserver(() => this.draw()).observe(this.svg);
    this.show(null);
    return figure;
  }

  draw() {
    const tick = (at, label) => ({at, label});
    const axes = {
      x: {ticks: [0, 20, 40, 60, 80, 100].map((at) => tick(at / 100, `${at}%`)), title: ""},
      y: {ticks: [0, 0.5, 1].map((at) => tick(at, formatShort(Math.round(at * this.top))))},
    };
    const {x, y} = (this.frame = chartFrame(axes, this.svg.clientWidth, TIMELINE_HEIGHT_PX));
    if (x(1) <= x(0)) return;
    this.bars = this.rates.map((rate, i) => {
      const leader = this.leaders.indexOf(this.functions[i]);
      const [left, top] = [x(this.bounds[i] / 100), y(Math.min(rate / this.top, 1))];
      const size = {width: x(this.bounds[i + 1] / 100) - left, height: y(0) - top};
      const colour = leader < 0 ? "other" : chartSeriesClass(leader);
      return chartShape(`rect.bar.${colour}`, {x: left, y: top, ...size});
    });
    fill(this.svg, [...chartAxes(axes, this.frame), ...this.bars]);
    this.show(this.chosen);
  }

  intervalAt(event) {
    const {x} = this.frame;
    const offset = event.clientX - this.svg.getBoundingClientRect().x;
    const percent = (100 * (offset - x(0))) / (x(1) - x(0));
    const after = this.bounds.findIndex((bound) => bound > percent);
    return after < 0 ? this.totals.length - 1 : Math.max(after - 1, 0);
  }

  rangeOf(ends) {
    const [first, last] = [Math.min(...ends), Math.max(...ends)];
    return `${this.ranges[first].split("-")[0]}-${this.ranges[last].split("-")[1]}`;
  }

  choose(ends) {
    this.chosen = ends;
    this.show(ends);
  }

  // Browsers limit how often an address may change, so a drag or a held key does that at its end.
  keepChoice() {
    go({time: this.chosen && this.rangeOf(this.chosen)});
  }

  showRange(range = "") {
    if (this.chosen && range === this.rangeOf(this.chosen)) return;
    const [start, end] = range.split("-");
    const first = this.ranges.findIndex((each) => each.split("-")[0] === start);
    const last = this.ranges.findIndex((each) => each.split("-")[1] === end);
    this.choose(first >= 0 && last >= first ? [first, last] : null);
  }

  listen() {
    const {svg} = this;
    svg.onpointerdown = (event) => {
      const at = this.intervalAt(event);
      svg.setPointerCapture(event.pointerId);
      this.choose(this.chosen?.every((end) => end === at) ? null : [at, at]);
    };
    svg.onpointermove = (event) => {
      const at = this.intervalAt(event);
      if (!this.chosen) this.show([at, at]);
      else if (svg.hasPointerCapture(event.pointerId)) this.choose([this.chosen[0], at]);
    };
    svg.onpointerup = svg.onpointercancel = () => this.keepChoice();
    svg.onkeyup = ({key}) => /^(Arrow|Escape)/.test(key) && this.keepChoice();
    svg.onpointerleave = () => this.show(this.chosen);
    svg.onkeydown = (event) => {
      const step = {ArrowLeft: -1, ArrowRight: 1}[event.key];
      if (event.key === "Escape") this.choose(null);
      if (!step) return;
      event.preventDefault();
      const end = this.chosen ? this.chosen[1] + step : 0;
      const at = Math.max(0, Math.min(end, this.totals.length - 1));
      this.choose([event.shiftKey && this.chosen ? this.chosen[0] : at, at]);
    };
  }

  // Marks the intervals between two ends, and describes them. With null it marks none.
  show(ends) {
    const [first, last] = ends ? [Math.min(...ends), Math.max(...ends)] : [0, Infinity];
    this.bars?.forEach((bar, i) => bar.classList.toggle("faded", i < first || i > last));
    if (!ends) {
      const whole = `The run goes from ${this.times[0]} to ${this.times.at(-1)} ${this.axis}.`;
      fill(this.readout, [`${whole} Point at a bar, or drag over several.`]);
      return;
    }
    const total = sumCounts(this.totals.slice(first, last + 1));
    const [leader] = this.heaviestFunctions(first, last);
    fill(this.readout, [
      element("code", {}, `--time ${this.rangeOf(ends)}`),
      ` ${formatCount(total)} ${this.report.event.name}`,
      ` (${formatShare(total, this.report.event.total, 1)})`,
      ...(leader === undefined ? [] : ["; heaviest: ", this.report.functionLink(leader)]),
    ]);
  }
}
