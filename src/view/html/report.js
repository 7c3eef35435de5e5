// The report. Its four panes follow what a reader does: a finding or a row of a list, its line, that
// function's callers, and the whole run. They share this much of the view (page_address.js):
//
//   event           by name
//   function        by id. Without it, the page shows the first finding, or else the hottest function
//   line, address   the row that is marked there: FILE.LINE, where the file is an id, and hexadecimal
//   inside          the inlined calls that were stepped into, as in report_listing.h
//
// The file of each pane describes the rest.

const baseName = (path) => path.slice(path.lastIndexOf("/") + 1) || "??";
const lineKey = ({file, line}) => `${file}.${line}`;
const listingName = ({function: id, inside}) =>
  inside ? `listing-${id}_${inside}` : `listing-${id}`;
const listingOf = async (place) =>
  hasPageData(listingName(place)) ? pageData(listingName(place)) : null;

class Report {
  constructor(summary, explanation) {
    Object.assign(this, summary);
    this.explanation = explanation;
    this.tables = new Map();
    this.lists = new Lists(this);
    this.listing = new ListingView(this);
    this.overview = new Overview(this);
    this.panes = [new Totals(this), this.lists, this.listing, new Calls(this), this.overview];
    setUpPanes();
    setUpShortcuts(this.panes.flatMap(({shortcuts}) => shortcuts));
    const onclick = () => goToPane(byId("listing-pane"));
    document.body.prepend(
      element("button", {id: "skip", type: "button", onclick}, "Skip to the source"),
    );
  }

  // {name, short, parts, object, place}
  describe(id) {
    const [name, parts, object, file, line] = this.names[id];
    const place = file ? this.placeText({file, line}) : "";
    return {...describeName(name, parts), object, place};
  }

  // "a.c:12"
  placeText({file, line}) {
    return baseName(this.files[file]) + (line ? `:${line}` : "");
  }

  // What changes in the view to show a place: {function}, with perhaps {file, line, address}.
  // Assembly stays chosen. Source does not, as the next function may have none.
  placeChanges(place) {
    return {
      function: place.function,
      line: place.line ? lineKey(place) : null,
      address: place.address,
      inside: place.inside,
      open: null,
      unfolded: null,
      show: currentView().show === "assembly" ? "assembly" : null,
    };
  }

  async goToPlace(place, changes) {
    const isAlone = currentView().alone;
    await go({...this.placeChanges(place), ...changes, alone: isAlone && "listing"});
    revealPane(byId("listing-pane"));
  }

  placeLink(place, ...children) {
    const properties = {
      title: this.describe(place.function).name,
      follow: () => this.goToPlace(place),
    };
    return viewLink("a", this.placeChanges(place), properties, children);
  }

  functionLink(id) {
    return this.placeLink({function: id}, this.describe(id).short);
  }

  // A table of report_table.h for one event: {rows, leftOut, rest}. Each row has its costs.
  table(name, event) {
    const key = `${name}-${event.id}`;
    const unpack = async () => {
      const [{rows, leftOut}, {self, children = self, rest}] = await Promise.all(
        [name, key].map(pageData),
      );
      const withCosts = (row, index) => ({
        ...row,
        index,
        self: self[index],
        children: children[index],
      });
      return {rows: rows.map(withCosts), leftOut, rest};
    };
    if (!this.tables.has(key)) this.tables.set(key, unpack());
    return this.tables.get(key);
  }

  // Findings are about time, so they lead only where the reader has asked for that.
  leadsWithFindings(event) {
    return this.explanation.findings.length > 0 && /^(cpu-)?cycles\b/.test(event.name);
  }

  async placeOf(view, event) {
    if (Object.hasOwn(this.names, view.function)) {
      const [file, line] = (view.line ?? "").split(".").map(Number);
      const inside = hasPageData(listingName(view)) ? view.inside : undefined;
      return {function: Number(view.function), file, line, address: view.address, inside};
    }
    if (this.leadsWithFindings(event)) return chosenFinding(this.explanation, view).places[0];
    const {rows} = await this.table("functions", event);
    const hottest = rows.reduce(
      (best, row) => (compareCounts(row.self, best.self) > 0 ? row : best),
      rows[0],
    );
    return {function: hottest?.function};
  }

  // Each pane's `load` gives what its `show` takes.
  async prepare(view) {
    const event = this.events.find(({name}) => name === view.event) ?? this.events[this.chosen[0]];
    const place = await this.placeOf(view, event);
    const loaded = await Promise.all(this.panes.map((pane) => pane.load?.(view, event, place)));
    return () => {
      Object.assign(this, {event, place, function: place.function});
      showPanes(view);
      this.panes.forEach((pane, index) => pane.show(view, loaded[index]));
    };
  }
}

startPage(async () => {
  const report = new Report(...(await Promise.all(["summary", "findings"].map(pageData))));
  await followAddress((view) => report.prepare(view));
});
