// The whole run: the flame graph, and the costs or the heap over time.
// In the view, `overview` chooses which.

// A frame's hue tells its object. The program's own gets the first.
const OBJECT_HUES = [24, 205, 150, 48, 182, 345, 95, 232];

// From 0 to 1, so that a function looks the same wherever it is.
function shadeOf(name) {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 1009;
  return hash / 1008;
}

class ReportFlame extends FlameGraph {
  constructor(report) {
    super();
    this.report = report;
    this.hues = new Map();
    this.isNewPart = changeDetector();
    this.isEstimated = report.hasCalls && !report.hasPaths;
  }

  open() {
    return super.open({overview: hasPageData("heap") ? "flame" : null});
  }

  showPart(view, part) {
    if (this.isNewPart(part)) {
      const frames = buildFrames(part, (index) => part.costs[0][index]);
      const emptyText = `There are no ${this.report.event.name} to show.`;
      this.graph = {frames, isCut: Number(part.leftOut[0]) > 0, emptyText};
      if (!this.hues.size) this.chooseHues(frames);
      this.limits.textContent = this.limitsOf(part).join(" ");
    }
    this.show(view, this.graph, ({id}) => id === this.report.function);
  }

  limitsOf({leftOut: [leftOut], heaviestLeftOut}) {
    const {hasCalls, event} = this.report;
    const limits = [];
    if (!hasCalls) limits.push("The profile has no call paths; 'misscope record -g' records them.");
    if (this.isEstimated)
      limits.push("The profile has calls but no paths, so these widths are estimated.");
    if (Number(leftOut))
      limits.push(
        `Left out: frames of up to ${formatCount(heaviestLeftOut)} ${event.name} each, ` +
          `${formatShare(leftOut, event.total)} in all; their callers include them.`,
      );
    return limits;
  }

  // The program itself has no mark, but it is usually what `main` is in.
  chooseHues(frames) {
    const described = frames.slice(1).map(({id}) => this.report.describe(id));
    const main = described.find(({name}) => name === "main") ?? described[0];
    if (main) this.hueOf(main.object);
  }

  hueOf(object) {
    if (!this.hues.has(object))
      this.hues.set(object, OBJECT_HUES[this.hues.size % OBJECT_HUES.length]);
    return this.hues.get(object);
  }

  describe(frame) {
    return frame.caller ? this.report.describe(frame.id) : describeName("all", ["all"]);
  }

  paint(frame, node) {
    const {name, object} = this.describe(frame);
    if (!frame.caller || /^\[.*\]$/.test(name)) return;
    node.classList.add("code");
    node.style.setProperty("--hue", this.hueOf(object) + 12 * shadeOf(`${name}.`) - 6);
    node.style.setProperty("--shade", shadeOf(name));
  }

  status(frame) {
    const {event} = this.report;
    const object = [frame.isInlined && "inlined", this.describe(frame).object]
      .filter(Boolean)
      .join(" in ");
    const cost = `${formatCount(frame.cost)} ${event.name} (${formatShare(frame.cost, event.total)})`;
    return [
      object && element("span.dim", {}, object),
      element("span", {}, cost),
      originBadge(frame.isEstimated ? "estimated" : event.origin),
    ];
  }

  matchedCost(frames) {
    return formatShare(sumCounts(frames.map(({cost}) => cost)), this.report.event.total);
  }

  // Without a listing of its own, an inlined function is seen in the one that holds it.
  choice(frame) {
    while (frame.isInlined && !hasPageData(`listing-${frame.id}`) && frame.caller.caller)
      frame = frame.caller;
    return this.report.placeChanges({function: frame.id});
  }
}

class Overview {
  constructor(report) {
    this.report = report;
    this.flame = new ReportFlame(report);
    const tabs = [{id: "flame", title: "Flame graph", panel: this.flame.node}];
    if (hasPageData("timeline"))
      tabs.push({
        id: "timeline",
        title: "Over time",
        panel: element("div.panel.scroll", {id: "timeline"}),
      });
    if (hasPageData("heap"))
      tabs.unshift({
        id: "heap",
        title: "Heap over time",
        panel: element("div.panel.scroll", {id: "heap"}),
      });
    const overTime = tabs.find(({id}) => id !== "flame");
    const pane = byId("overview-pane");
    pane.firstElementChild.append(this.flame.tools);
    pane.append(...tabs.map(({panel}) => panel));
    this.tabs = new Tabs(byId("overview-tabs"), "overview", tabs);
    this.isNewEvent = changeDetector();
    this.shortcuts = this.flame.shortcuts;
    if (overTime)
      this.shortcuts.push([
        "t",
        "Costs over time",
        {t: () => goToPane(pane, {overview: overTime.id})},
      ]);
  }

  async load(view, event) {
    const tab = this.tabs.find(view.overview) ?? this.tabs.tabs[0];
    return {tab, part: await pageData(tab.id === "flame" ? `flame-${event.id}` : tab.id)};
  }

  show(view, {tab, part}) {
    this.tabs.show(tab);
    this.flame.tools.hidden = tab.id !== "flame";
    if (tab.id === "flame") this.flame.showPart(view, part);
    else if (tab.id === "timeline") this.showTimeline(view, part, tab.panel);
    else if (!tab.panel.firstChild) fill(tab.panel, [new HeapChart(this.report, part).node()]);
  }

  showTimeline(view, part, panel) {
    if (this.isNewEvent(this.report.event)) {
      this.timeline = new TimelineChart(this.report, part);
      fill(panel, [this.timeline.node()]);
    }
    this.timeline.showRange(view.time);
  }
}
