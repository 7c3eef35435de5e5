// Two profiles compared, from the parts that diff_page.c writes.
//
// The view has the `event`, and the `function` whose source is shown, or with `show` as "changes" only
// its lines that changed. In `width` is the run that sizes the frames. By default both do, so that
// code which is new and code which is gone both show.

const SIDE_NAMES = ["Old", "New"];
// A change of this share of a frame's cost has the deepest colour.
const DEEPEST_CHANGE = 0.5;
const LEAST_LABELLED_CHANGE = 0.001;

const changeOf = ({costs: [before, after]}) => BigInt(after) - BigInt(before);
const sizeOf = (change) => (change < 0 ? -change : change);
const signOf = (change) => (change > 0 ? "+" : change < 0 ? "−" : "");
const toneOf = (change) => (change > 0 ? ".more" : change < 0 ? ".less" : ".dim");
const formatChange = (change) => signOf(change) + formatCount(sizeOf(change));

// "+12.5%", "×14.0", "new" or "gone". `ran` tells code that did not run from code that cost nothing.
function formatRatio({costs, ran = [true, true]}, decimals = 1) {
  const [before, after] = costs.map(Number);
  if (!ran[0] || !ran[1]) return ran[1] ? "new" : "gone";
  if (!before) return after ? "from 0" : "0%";
  if (after / before >= 10) return `×${(after / before).toFixed(1)}`;
  const change = changeOf({costs});
  return signOf(change) + formatShare(sizeOf(change), before, decimals);
}

// Its bar is of the `largest` change.
function changeCell(row, largest) {
  const style = {"--share": `${100 * share(sizeOf(changeOf(row)), largest)}%`};
  return element(`td.number.heat${toneOf(changeOf(row))}`, {style}, formatChange(changeOf(row)));
}

const ratioCell = (row) => element(`td.number${toneOf(changeOf(row))}`, {}, formatRatio(row));

class DiffFlame extends FlameGraph {
  constructor(diff) {
    super();
    this.diff = diff;
    this.isNewGraph = changeDetector();
  }

  showPart(view, part) {
    const {event, sides} = this.diff;
    if (this.isNewGraph(part, view.width)) {
      const costsOf = (index) => part.costs.map((costs) => costs[index]);
      const side = ["old", "new"].indexOf(view.width);
      const widthOf = (index) => (side < 0 ? sumCounts(costsOf(index)) : costsOf(index)[side]);
      const frames = buildFrames(part, widthOf);
      for (const frame of frames) frame.costs = costsOf(frame.index);
      const isCut = Number(part.heaviestLeftOut) > 0;
      this.graph = {frames, isCut, emptyText: `There are no ${event.name} to show.`};
      const lacking = (field) => sides.some((profile) => !profile[field]);
      this.limits.textContent = [
        lacking("hasCalls") && "A profile has no call paths; 'misscope record -g' records them.",
        !lacking("hasCalls") &&
          lacking("hasPaths") &&
          "A profile has calls but no paths, so these widths are estimated.",
        isCut &&
          `Left out: frames of up to ${formatCount(part.heaviestLeftOut)} ${event.name} each; their callers include them.`,
      ]
        .filter(Boolean)
        .join(" ");
    }
    this.show(view, this.graph, ({id}) => id === this.diff.function);
  }

  describe(frame) {
    return frame.caller ? this.diff.describe(frame.id) : describeName("all", ["all"]);
  }

  paint(frame, node) {
    const change = changeOf(frame);
    const size = share(sizeOf(change), Math.max(...frame.costs.map(Number)));
    // The root of it, so that a change of a few percent can be seen.
    const depth = Math.round(100 * Math.sqrt(Math.min(1, size / DEEPEST_CHANGE)));
    const colour = change > 0 ? "--more" : "--less";
    node.style.setProperty("--fill", `color-mix(in srgb, var(${colour}) ${depth}%, var(--same))`);
    const ran = frame.costs.map((cost) => Number(cost) > 0);
    if (size >= LEAST_LABELLED_CHANGE && node.textContent)
      node.append(element("span.change", {}, ` ${formatRatio({...frame, ran})}`));
  }

  status(frame) {
    const change = changeOf(frame);
    return [
      element("span", {}, `${frame.costs.map(formatCount).join(" → ")} ${this.diff.event.name}`),
      element(`span${toneOf(change)}`, {}, `${formatChange(change)} (${formatRatio(frame, 2)})`),
      frame.isEstimated && originBadge("estimated"),
    ];
  }

  matchedCost(frames) {
    const costs = [0, 1].map((side) => sumCounts(frames.map((frame) => frame.costs[side])));
    return formatRatio({costs});
  }

  // The tables are by compiled function.
  choice(frame) {
    while (frame.isInlined && frame.caller.caller) frame = frame.caller;
    return {function: frame.id};
  }
}

class Diff {
  constructor(summary) {
    Object.assign(this, summary);
    this.flame = new DiffFlame(this);
    byId("flame-pane").firstElementChild.append(this.flame.tools);
    byId("flame-pane").append(this.flame.node);
    const choose = (node, row) => {
      node.activate = () => go({function: row.function}).then(() => revealPane(byId("lines-pane")));
    };
    this.functions = new SortedTable("functions", choose);
    this.lines = new SortedTable("lines", choose);
    byId("functions-pane").append(this.functions.node);
    this.source = new DiffSource();
    byId("lines-pane").append(this.lines.node, this.source.node);
    const otherShow = () => ({show: currentView().show ? null : "changes"});
    byId("show-source").onclick = () => go(otherShow());
    byId("all-lines").onclick = () => go({function: null});
    byId("width").onchange = ({target}) => go({width: target.value, match: null});
    fill(
      byId("tiles"),
      this.events.map((event) => this.tile(event)),
    );
    this.isNewTable = changeDetector();
    setUpPanes();
    setUpShortcuts([
      ["1", "The functions", {1: () => goToPane(byId("functions-pane"))}],
      ["2", "The lines", {2: () => goToPane(byId("lines-pane"))}],
      [
        "s",
        "The function's source, or its changes",
        {s: () => goToPane(byId("lines-pane"), otherShow())},
      ],
      ...this.flame.shortcuts,
    ]);
  }

  describe(id) {
    return describeName(...this.names[id]);
  }

  tile(event) {
    const origins = [...new Set(event.origins)].map(originBadge);
    const title = event.costs.map(formatCount).join(" → ");
    const onclick = () => go({event: event.name, match: null});
    event.tile = element(
      "button.tile",
      {type: "button", title, onclick},
      element("span", {}, event.name, origins),
      element(
        "span",
        {},
        element(`strong${toneOf(changeOf(event))}`, {}, formatRatio(event, 2)),
        element("span.dim", {}, event.costs.map(formatShort).join(" → ")),
      ),
    );
    return event.tile;
  }

  async prepare(view) {
    const number = Math.max(
      0,
      this.events.findIndex(({name}) => name === view.event),
    );
    const [flame, rows] = await Promise.all([`flame-${number}`, `rows-${number}`].map(pageData));
    return () => {
      this.event = this.events[number];
      this.function = Object.hasOwn(this.names, view.function) ? Number(view.function) : undefined;
      for (const event of this.events) event.tile.ariaPressed = event === this.event;
      byId("width").value = view.width ?? "";
      showPanes(view);
      this.showNotes();
      this.showTables(view, rows);
      this.flame.showPart(view, flame);
    };
  }

  showNotes() {
    const notes = [
      ...this.sides.flatMap((side, i) => side.notes.map((note) => `${SIDE_NAMES[i]}: ${note}`)),
      ...this.event.caveats,
      this.sides[1].hasChosenFunctions &&
        "Only some functions were chosen for the totals and the tables. The flame graph has all.",
    ];
    fill(
      byId("notes"),
      notes.map((note) => note && element("p.note", {}, note)),
    );
  }

  showTables(view, {functions, lines, sources}) {
    const name = (row) => this.describe(row.function);
    if (this.isNewTable(functions, view["functions-sort"])) {
      const column = nameColumn(
        "Function",
        (row) => name(row).name,
        (row) => nameNode(name(row)),
      );
      this.showTable(view, this.functions, functions, column);
    }
    this.functions.mark((row) => row.function === this.function);
    const isAll = this.function === undefined;
    byId("all-lines").hidden = isAll;
    const title = isAll ? ["Lines"] : ["Lines of ", nameNode(this.describe(this.function))];
    fill(byId("lines-title"), title);
    const source = view.show ? undefined : sources[this.function];
    Object.assign(byId("show-source"), {hidden: !sources[this.function], ariaPressed: !view.show});
    this.lines.node.hidden = Boolean(source);
    this.source.show(source);
    const rows = lines.rows.filter((row) => isAll || row.function === this.function);
    const column = nameColumn(
      "Line",
      (row) => `${row.place} ${row.text || name(row).name}`,
      (row) => [
        element("span.dim", {}, row.place),
        row.text ? element("code", {}, row.text) : element("span.beside", {}, name(row).short),
      ],
    );
    this.showTable(view, this.lines, {...lines, rows}, column);
  }

  showTable(view, table, {rows, leftOut}, nameColumn) {
    const largest = Math.max(...rows.map((row) => Number(sizeOf(changeOf(row)))));
    const change = {
      title: "Change",
      count: (row) => sizeOf(changeOf(row)),
      cell: (row) => changeCell(row, largest),
    };
    const ratio = {
      title: "By",
      count: (row) => Math.round(1e6 * share(row.costs[1], sumCounts(row.costs))),
      cell: ratioCell,
    };
    const [before, after] = SIDE_NAMES.map((title, i) => countColumn(title, (row) => row.costs[i]));
    const columns = [change, ratio, extraColumn(before), extraColumn(after), nameColumn];
    table.show(
      view,
      rows,
      columns,
      leftOut ? "No change is large enough to be listed." : "None changed.",
    );
    table.status.textContent = leftOut ? `Left out: ${plural(leftOut, "smaller change")}.` : "";
  }
}

startPage(async () => {
  const diff = new Diff(await pageData("summary"));
  await followAddress((view) => diff.prepare(view));
});
