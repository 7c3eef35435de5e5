// Who calls the function, and what it calls, by the line of the call. In the view, `calls` chooses
// which. Choosing a caller goes to that line, so that one can walk up the stack.

// The calls of one function from one line are a row.
function mergeCalls(calls) {
  const groups = Map.groupBy(
    calls,
    (call) => `${call.function} ${call.callee} ${call.line ? lineKey(call) : call.address}`,
  );
  return [...groups.values()].map((same) => ({
    ...same.reduce((a, b) => (compareCounts(b.self, a.self) > 0 ? b : a)),
    self: sumCounts(same.map(({self}) => self)),
    count: sumCounts(same.map(({count}) => count)),
  }));
}

class Calls {
  constructor(report) {
    this.report = report;
    this.table = new SortedTable("calls", (node, call) => {
      node.activate = () => report.goToPlace(this.showsCallers ? call : {function: call.callee});
    });
    const pane = byId("calls-pane");
    const panel = pane.appendChild(this.table.node);
    this.tabs = new Tabs(byId("calls-tabs"), "calls", [
      {id: "callers", title: "Callers", panel},
      {id: "callees", title: "Callees", panel},
    ]);
    this.isNew = changeDetector();
    const keys = {
      c: () => goToPane(pane, {calls: null}),
      C: () => goToPane(pane, {calls: "callees"}),
    };
    this.shortcuts = [["c C", "The function's callers or callees", keys]];
  }

  async load(view, event, {function: id}) {
    return {
      table: await this.report.table("calls", event),
      listing: await listingOf({function: id}),
    };
  }

  // Nothing calls an inlined function, so the places that it was inlined at stand in.
  show(view, {table, listing}) {
    const id = this.report.function;
    if (!this.isNew(table, id, view.calls, view["calls-sort"])) return;
    const [callers, callees] = this.tabs.tabs;
    const copies = (listing?.copies ?? []).map((copy) => ({
      ...copy,
      self: copy.costs[this.report.event.id] ?? 0,
      count: 0,
    }));
    this.isInlined = copies.length > 0;
    callers.rows = mergeCalls([...copies, ...table.rows.filter((call) => call.callee === id)]);
    callees.rows = mergeCalls(callsIn(listing, {function: id}, table.rows));
    for (const {count, rows} of this.tabs.tabs) count.textContent = rows.length || "";
    const tab = this.tabs.find(view.calls) ?? callers;
    this.showsCallers = tab === callers;
    this.tabs.show(tab);
    const described = id === undefined ? null : this.report.describe(id);
    byId("calls-of").title = described?.name ?? "";
    fill(byId("calls-of"), described ? ["of ", nameNode(described)] : []);
    this.table.show(view, tab.rows, this.columns(), this.emptyText(table));
    this.table.status.textContent = table.leftOut
      ? `Left out: the program's ${plural(table.leftOut, "lightest call site")}.`
      : "";
  }

  emptyText({leftOut}) {
    if (!this.report.hasCalls)
      return "The profile has no calls; 'misscope record -g' records them.";
    if (leftOut) return "None is heavy enough to be in the page.";
    return this.showsCallers ? "Nothing calls it." : "It calls nothing.";
  }

  columns() {
    const other = (call) => this.report.describe(this.showsCallers ? call.function : call.callee);
    const place = (call) => (call.line ? this.report.placeText(call) : (call.address ?? ""));
    const content = (call) => [
      element("span.function", {}, nameNode(other(call))),
      element("span.dim", {}, place(call)),
    ];
    return [
      shareColumn("Share", ({self}) => self, this.report.event.total),
      extraColumn(countColumn("Count", ({self}) => self)),
      !(this.showsCallers && this.isInlined) && countColumn("Calls", ({count}) => count),
      nameColumn(
        !this.showsCallers ? "Callee" : this.isInlined ? "Inlined into" : "Caller",
        (call) => `${other(call).name} ${place(call)}`,
        (call) => element("span.pair", {}, content(call)),
      ),
    ];
  }
}
