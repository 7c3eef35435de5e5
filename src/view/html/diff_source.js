// A function's new source, with each line's two costs. diff_source.h has the data.

class DiffSource {
  constructor() {
    const titles = ["Change", "By", ...SIDE_NAMES, "Line"].map((title) =>
      element(SIDE_NAMES.includes(title) ? "th.number.extra" : "th.number", {}, title),
    );
    this.body = element("tbody");
    const head = element("thead", {}, element("tr", {}, titles, element("th")));
    this.view = element("div.scroll", {}, element("table.rows", {id: "source"}, head, this.body));
    this.node = element("div.panel", {}, this.view);
    this.isNew = changeDetector();
    moveAmongRows(this.body);
  }

  // The line that changed most is brought into sight.
  show(rows) {
    this.node.hidden = !rows;
    if (!this.isNew(rows) || !rows) return;
    const sizes = rows.map((row) => (row.costs ? Number(sizeOf(changeOf(row))) : 0));
    const largest = sizes.reduce((a, b) => Math.max(a, b));
    let last = 0;
    const nodes = rows.map((row) => {
      const skips = last && row.line > last + 1;
      last = row.file ? 0 : (row.line ?? last);
      const node = row.file
        ? element("tr.file", {}, element("td", {colSpan: 6}, row.file))
        : this.lineNode(row, largest);
      node.classList.toggle("after-gap", Boolean(skips));
      return Object.assign(node, {tabIndex: -1});
    });
    fill(this.body, nodes);
    const most = nodes[sizes.indexOf(largest)];
    setTabStop(this.body, most);
    this.view.scrollTop = 0;
    scrollWithin(this.view, most);
  }

  lineNode(row, largest) {
    const hasChanged = row.costs && changeOf(row);
    const count = (cost) => element("td.number.dim.extra", {}, Number(cost) && formatCount(cost));
    return element(
      row.line ? "tr" : "tr.removed",
      {},
      hasChanged ? [changeCell(row, largest), ratioCell(row)] : [element("td"), element("td")],
      (row.costs ?? [0, 0]).map(count),
      element("td.number.dim", {}, row.line ? String(row.line) : "old"),
      element("td.text", {}, row.text),
    );
  }
}
