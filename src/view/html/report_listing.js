// The pane with one function's source or assembly, and its place in the view:
//
//   show       "source" or "assembly". By default it is the source, if the page has any of its text
//   open       the lines whose instructions are shown, as FILE.LINE with "_" between them
//   unfolded   likewise the first line, or address, of each cold stretch that is shown
//
// Shares are of the function's own cost. report_listing.h describes the data, and
// report_listing_rows.js makes the rows.

const HOTTEST_ROWS = 5;
const CALLOUT_ROOM_PX = 70; // below a marked row, for the finding or the calls that are under it

class ListingView {
  constructor(report) {
    this.report = report;
    this.view = byId("listing-view");
    this.body = byId("listing").tBodies[0];
    this.changed = {rows: changeDetector(), mark: changeDetector()};
    byId("show-source").onclick = () => go(this.changesToShow("source"));
    byId("show-code").onclick = () => go(this.changesToShow("assembly"));
    byId("listing-title").onclick = () =>
      this.showName(byId("listing-title").ariaExpanded === "false");
    this.view.onscroll = () => this.showFileInView();
    moveAmongRows(this.body);
    const pane = byId("listing-pane");
    const stepHot = (by) => goToPane(pane, this.changesToStepHot(by));
    const show = (what) => goToPane(pane, this.changesToShow(what));
    this.shortcuts = [
      ["s a", "The source or the assembly", {s: () => show("source"), a: () => show("assembly")}],
      [
        "h H",
        "The next or previous of its hottest rows",
        {h: () => stepHot(1), H: () => stepHot(-1)},
      ],
      [
        "o",
        "Step out of an inlined call",
        {o: () => this.outer.length && goToPane(pane, report.placeChanges(this.outer.at(-1)))},
      ],
      ["↑ ↓ Enter", "Move in any pane, and choose, open or follow a row", {}],
    ];
  }

  // The function and the mark may be defaults, and a step from here must keep them.
  here() {
    return {
      ...this.report.placeChanges(this.report.place),
      open: currentView().open,
      unfolded: currentView().unfolded,
      show: currentView().show,
    };
  }

  changesToShow(show) {
    return {...this.here(), show};
  }

  changesToMark(row) {
    return {...this.here(), line: row.line ? lineKey(row) : null, address: row.address};
  }

  changesToStepHot(by) {
    if (!this.hottest.length) return {};
    const from = this.hottest.indexOf(this.marked);
    return this.changesToMark(this.hottest.at(from < 0 ? 0 : (from + by) % this.hottest.length));
  }

  // Back then returns to the row that was left.
  leave(row) {
    rewriteAddress(this.changesToMark(row));
  }

  toggleLine(row) {
    const open = new Set(currentView().open?.split("_"));
    if (!open.delete(lineKey(row))) open.add(lineKey(row));
    amend({...this.changesToMark(row), open: [...open].join("_")});
  }

  // The mark goes there too, so that the same address brings the same rows into sight.
  unfold(row) {
    const keys = [currentView().unfolded, this.rows.keyOf(row)];
    go({...this.changesToMark(row), unfolded: keys.filter(Boolean).join("_")});
  }

  async load(view, event, place) {
    return {listing: await listingOf(place), calls: await this.report.table("calls", event)};
  }

  show(view, {listing, calls}) {
    const {event, place} = this.report;
    const hasLines = Boolean(listing?.source.some(({line}) => line));
    const hasText = Boolean(listing?.source.some(({text}) => text !== undefined));
    const hasCode = Boolean(listing?.code.length);
    const wantsCode = view.show ? view.show === "assembly" : !hasText;
    const showsCode = hasCode && (wantsCode || !hasLines);
    const unfolded = new Set(view.unfolded?.split("_"));
    const foldsAgain = [...(this.rows?.unfolded ?? [])].some((key) => !unfolded.has(key));
    const isNew = this.changed.rows(listingName(place), event, showsCode) || foldsAgain;
    if (isNew) {
      Object.assign(byId("show-source"), {
        disabled: !hasLines,
        ariaPressed: hasLines && !showsCode,
      });
      Object.assign(byId("show-code"), {disabled: !hasCode, ariaPressed: showsCode});
      this.rows =
        listing && new ListingRows(this, listing, callsIn(listing, place, calls.rows), showsCode);
      this.showSteps(place);
      this.showHeading(listing);
      this.draw();
    }
    if (!this.rows) return;
    this.rows.showUnfolded(unfolded);
    this.rows.showOpenLines(new Set(view.open?.split("_")));
    if (this.changed.mark(this.rows, lineKey(place), place.address, view.alone)) this.mark(place);
  }

  // The functions that were stepped out of, each as a link to the line of its call.
  showSteps({function: outermost, inside}) {
    const steps = inside?.split("_") ?? [];
    this.outer = [];
    this.listed = outermost;
    const links = steps.flatMap((step, depth) => {
      const [file, line, callee] = step.split(".").map(Number);
      const place = {function: outermost, inside: steps.slice(0, depth).join("_"), file, line};
      const text = `${this.report.describe(this.listed).short} (${this.report.placeText(place)})`;
      this.outer.push(place);
      this.listed = callee;
      return [depth > 0 && " › ", this.report.placeLink(place, text)];
    });
    fill(byId("listing-path"), steps.length ? ["Inlined into ", ...links] : []);
  }

  showName(isWhole) {
    const id = this.listed;
    const described =
      id === undefined ? describeName("Source", ["Source"]) : this.report.describe(id);
    const {name, short} = described;
    Object.assign(byId("listing-title"), {
      title: name,
      ariaExpanded: name === short ? null : isWhole,
    });
    fill(byId("listing-title"), [isWhole ? name : nameNode(described)]);
  }

  showHeading(listing) {
    const {event, function: id} = this.report;
    const {object} = id === undefined ? {} : this.report.describe(id);
    const cost =
      listing &&
      `self ${formatShare(this.rows.total, event.total)}, ${formatCount(this.rows.total)} ${event.name}`;
    const facts = [listing?.copies.length && "inlined", cost, object].filter(Boolean).join(" · ");
    this.showName(false);
    Object.assign(byId("listing-facts"), {textContent: facts, title: facts});
    fill(
      byId("listing-notes"),
      (listing?.notes ?? []).map((note) => element("p.note", {}, note)),
    );
    byId("listing").hidden = !listing;
    byId("listing-absent").hidden = Boolean(listing);
    byId("listing-absent").textContent =
      id === undefined
        ? "There is no function to show."
        : "Left out: the page has the code of the costliest functions only. 'misscope annotate' shows " +
          "any function's, and 'misscope report --html FILE --symbols NAME' makes a page of it.";
  }

  draw() {
    const {rows} = this;
    this.hottest = rows?.hottest().slice(0, HOTTEST_ROWS) ?? [];
    const links = this.hottest.map((row) =>
      viewLink(
        "a",
        this.changesToMark(row),
        {follow: () => go(this.changesToMark(row))},
        `${row.address ?? this.report.placeText(row)} (${formatShare(rows.costOf(row), rows.total, 1)})`,
      ),
    );
    fill(byId("listing-hottest"), links.length ? ["Hottest:", ...links] : []);
    fill(this.body, rows?.foldedNodes() ?? []);
    if (!rows) return;
    byId("listing").className = rows.showsCode ? "code" : "source";
    const titles = [
      element("th.number", {title: "Of this function's own cost"}, "Share"),
      element("th.number", {}, "Count"),
      element("th.number", {}, rows.showsCode ? "Address" : "Line"),
      element("th.lanes"),
      element("th", {id: "listing-file"}),
    ];
    fill(byId("listing").tHead, [element("tr", {}, titles)]);
    this.view.scrollTo(0, 0);
  }

  // Without a mark, the hottest row is brought into sight.
  mark(place) {
    const hadFocus = this.body.contains(document.activeElement);
    this.marked = this.rows.rowAt(place);
    const wanted = this.marked ?? this.hottest[0] ?? this.rows.costliestCall();
    const node = wanted ? this.rows.nodeOf(wanted) : this.body.rows[0];
    this.body.querySelector(".marked")?.classList.remove("marked");
    if (this.marked) node.classList.add("marked");
    setTabStop(this.body, node);
    if (node && node !== document.activeElement) scrollWithin(this.view, node, CALLOUT_ROOM_PX);
    if (hadFocus) node?.focus({preventScroll: true});
    this.showFileInView();
  }

  // The heading names the file of the first row in sight, so that it never scrolls away.
  showFileInView() {
    if (!this.rows) return;
    const top = this.view.scrollTop + byId("listing").tHead.offsetHeight;
    const starts = [...this.body.querySelectorAll(".file, .interleaved")];
    const file =
      (starts.findLast(({offsetTop}) => offsetTop <= top) ?? starts[0])?.file ??
      this.rows.firstFile;
    const path = this.report.files[file];
    const title = this.rows.showsCode ? "Instruction" : "Source";
    Object.assign(byId("listing-file"), {
      textContent: path ? baseName(path) : title,
      title: path ?? "",
    });
  }
}
