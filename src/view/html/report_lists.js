// The first pane: the findings, and the lists of functions, lines, data objects and shared cache
// lines. In the view, `list` chooses one, `filter` has words that its rows must hold, and `object` is
// the data object whose lines are shown.

const LINES_PER_OBJECT = 6;
// What to sort data objects by where the chosen event is not charged to them, the best first.
const DATA_EVENTS = ["cache-cycles", "L1-dcache-load-misses", "cache-misses", "dTLB-load-misses"];

const placeRowText = (report, row) =>
  `${report.placeText(row)} ${row.text} ${report.describe(row.function).name}`;

// "a.c:12  text", or the function for want of either.
function placeContent(report, row) {
  const {short} = report.describe(row.function);
  if (!row.line) return [short, element("span.dim.beside", {}, "no lines")];
  return [
    element("span.dim", {}, report.placeText(row)),
    row.text ? element("code", {}, row.text) : element("span.beside", {}, short),
  ];
}

// A list of a table of report_rows.h. A subclass has `columns`, `searchText`, `isCurrent`, `decorate`.
class RowList {
  constructor(report, id, title, noun) {
    Object.assign(this, {report, id, title, noun, hasFilter: true});
    this.table = new SortedTable(id, (node, row) => this.decorate(node, row));
    this.panel = this.table.node;
    this.isNew = changeDetector();
  }

  async load(view, event) {
    return {event, table: await this.report.table(this.id, event)};
  }

  show(view, loaded) {
    const {event, table} = (this.loaded = loaded);
    if (this.isNew(table, this.report.event, view.filter, view[`${this.id}-sort`], view.object)) {
      const isWanted = searchFor(view.filter);
      const isShown = (row) => Number(row.children) && isWanted(this.searchText(row));
      const [rows, extra] = [table.rows.filter(isShown), this.extraRows(view).filter(isShown)];
      const emptyText = view.filter ? "No row has those words." : `There are no ${event.name}.`;
      this.table.show(view, [...rows, ...extra], this.columns(event), emptyText);
      const cost = formatShare(sumCounts(rows.map(({self}) => self)), event.total);
      const leftOut = `${plural(table.leftOut, `lighter ${this.noun}`)}, with ${formatShare(table.rest, event.total)}`;
      this.table.status.textContent =
        `${plural(rows.length, this.noun)} with ${cost} of ${event.name}` +
        (extra.length ? `, and ${formatCount(extra.length)} inlined.` : ".") +
        (table.leftOut ? ` Left out: ${leftOut}.` : "");
    }
    // Until the reader has chosen a function, a list opens on its costliest rows.
    this.table.mark((row) => this.isCurrent(row), Boolean(view.function || view.object));
  }

  extraRows() {
    return [];
  }

  costColumns({total}) {
    return [shareColumn("Self", ({self}) => self, total), countColumn("Count", ({self}) => self)];
  }

  childrenColumn({total}) {
    return shareColumn("Children", (row) => (row.isInlined ? 0 : row.children), total);
  }

  decorate(node, row) {
    node.activate = () => this.report.goToPlace(row);
    node.classList.toggle("unlisted", !hasPageData(`listing-${row.function}`));
  }
}

class FunctionList extends RowList {
  constructor(report) {
    super(report, "functions", "Functions", "function");
  }

  // If the user chose several events, each has a column.
  async load(view, event) {
    const {chosen, events} = this.report;
    const others =
      chosen.length > 1 ? chosen.map((id) => events[id]).filter((other) => other !== event) : [];
    const load = async (other) => ({other, ...(await this.report.table(this.id, other))});
    const inlined = await this.report.table("inlined", event);
    return {
      ...(await super.load(view, event)),
      inlined,
      others: await Promise.all(others.map(load)),
    };
  }

  // Inlined functions cost nothing beyond those that hold them, so only a filter brings them up.
  extraRows(view) {
    return view.filter
      ? this.loaded.inlined.rows.map((row) => ({...row, calls: 0, isInlined: true}))
      : [];
  }

  columns(event) {
    const describe = (row) => this.report.describe(row.function);
    const object = {
      title: "Object",
      text: (row) => describe(row).object,
      cell: (row) => element("td.object.dim", {title: describe(row).object}, describe(row).object),
    };
    return [
      ...this.costColumns(event),
      this.report.hasCalls && this.childrenColumn(event),
      ...this.loaded.others.map(({other, rows}) =>
        shareColumn(other.name, (row) => (row.isInlined ? 0 : rows[row.index].self), other.total),
      ),
      nameColumn(
        "Function",
        (row) => describe(row).name,
        (row) => [
          nameNode(describe(row)),
          row.isInlined && element("span.dim.beside", {}, "inlined"),
        ],
      ),
      this.loaded.table.rows.some(({calls}) => calls) &&
        extraColumn(countColumn("Calls", ({calls}) => calls)),
      extraColumn(object),
    ];
  }

  searchText(row) {
    const {name, short, object, place} = this.report.describe(row.function);
    return `${name} ${short} ${object} ${place}`;
  }

  isCurrent(row) {
    return row.function === this.report.function;
  }
}

class LineList extends RowList {
  constructor(report) {
    super(report, "lines", "Lines", "line");
  }

  columns(event) {
    return [
      ...this.costColumns(event),
      this.report.hasCalls && extraColumn(this.childrenColumn(event)),
      nameColumn(
        "Line",
        (row) => this.searchText(row),
        (row) => placeContent(this.report, row),
      ),
    ];
  }

  searchText(row) {
    return placeRowText(this.report, row);
  }

  isCurrent(row) {
    const {place} = this.report;
    return (
      row.function === place.function && (row.line ? lineKey(row) === lineKey(place) : !place.line)
    );
  }
}

class ObjectList extends RowList {
  constructor(report) {
    super(report, "objects", "Data", "object");
    this.note = element("p.note", {id: "objects-note"});
    this.panel.prepend(this.note);
  }

  // Object 0 has what is charged to none.
  async load(view, chosen) {
    const {events} = this.report;
    const others = DATA_EVENTS.flatMap((wanted) => events.filter(({name}) => name === wanted));
    let event = chosen;
    for (const candidate of [chosen, ...others]) {
      const {rows} = await this.report.table(this.id, candidate);
      if (!rows.some(({object, self}) => object && Number(self))) continue;
      event = candidate;
      break;
    }
    return {
      ...(await super.load(view, event)),
      lines: await this.report.table("object-lines", event),
    };
  }

  show(view, loaded) {
    this.object = Number(view.object);
    this.note.hidden = loaded.event === this.report.event;
    this.note.textContent = `Data objects have no ${this.report.event.name}, so these are ${loaded.event.name}.`;
    super.show(view, loaded);
  }

  columns(event) {
    const [self, count] = this.costColumns(event);
    return [
      {...self, title: "Share"},
      count,
      nameColumn(
        "Object",
        ({name}) => name,
        ({name}) => name,
      ),
    ];
  }

  searchText({name}) {
    return name;
  }

  // Choosing an object shows the lines that use it, and goes to the first.
  decorate(node, {object}) {
    const lines = () =>
      this.loaded.lines.rows
        .filter((line) => line.object === object && Number(line.self))
        .sort((a, b) => compareCounts(b.self, a.self))
        .slice(0, LINES_PER_OBJECT);
    node.activate = () => {
      const [first] = lines();
      go({object, ...(first && this.report.placeChanges(first))});
    };
    return object === this.object ? lines().map((line) => this.lineNode(line)) : [];
  }

  lineNode(row) {
    const cells = this.costColumns(this.loaded.event).map(({cell}) => cell(row));
    const name = element(
      "td.name",
      {title: placeRowText(this.report, row)},
      "↳ ",
      placeContent(this.report, row),
    );
    return element(
      "tr.nested",
      {row, tabIndex: -1, activate: () => this.report.goToPlace(row)},
      cells,
      name,
    );
  }

  isCurrent(row) {
    return (
      row.object === this.object && (!row.function || lineKey(row) === lineKey(this.report.place))
    );
  }
}

class Lists {
  constructor(report) {
    this.report = report;
    const lists = [
      new FindingList(report),
      new FunctionList(report),
      new LineList(report),
      hasPageData("objects") && new ObjectList(report),
      hasPageData("cachelines") && new CachelineList(report),
    ].filter(Boolean);
    const pane = byId("list-pane");
    pane.append(...lists.map(({panel}) => panel));
    this.tabs = new Tabs(byId("list-tabs"), "list", lists);
    lists[0].count.textContent = report.explanation.findings.length || "";
    bindField(byId("filter"), "filter");
    const leave = () => focusPane(pane);
    byId("filter").onkeydown = (event) => dispatchKey(event, {ArrowDown: leave, Enter: leave});
    const filter = async () => {
      await goToPane(pane, this.current.hasFilter ? {} : {list: "functions"});
      byId("filter").select();
    };
    this.shortcuts = [
      ...lists.map(({id, title}, i) => [
        `${i + 1}`,
        title,
        {[i + 1]: () => goToPane(pane, {list: id})},
      ]),
      ["f", "Filter the list", {f: filter}],
    ];
  }

  async load(view, event) {
    const {events, chosen} = this.report;
    const first = this.report.leadsWithFindings(events[chosen[0]]) ? "findings" : "functions";
    const list = this.tabs.find(view.list) ?? this.tabs.find(first);
    return {list, loaded: await list.load?.(view, event)};
  }

  show(view, {list, loaded}) {
    this.current = list;
    this.tabs.show(list);
    byId("filter").hidden = !list.hasFilter;
    showField(byId("filter"), view.filter);
    list.show(view, loaded);
  }
}
