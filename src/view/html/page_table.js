// Tables whose rows can be chosen by pointer or by keys.

const TABLE_BATCH_ROWS = 200;
const ROWS_PER_PAGE_KEY = 12;

// Whether a text has all the words of a search, in any case.
function searchFor(query = "") {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return (text) => words.every((word) => text.toLowerCase().includes(word));
}

// A cell with a share, and a bar of that length.
function shareCell(part, whole) {
  if (!Number(part)) return element("td.number");
  const style = {"--share": `${100 * share(part, whole)}%`};
  return element("td.number.heat", {style, title: formatCount(part)}, formatShare(part, whole));
}

// Scrolls the view alone, never the page, and only if the row is out of sight or under the heading.
function scrollWithin(view, row, marginBelow = 0) {
  const top = row.offsetTop - view.scrollTop;
  const heading = view.querySelector("thead").offsetHeight;
  if (top < heading || top + row.offsetHeight + marginBelow > view.clientHeight)
    view.scrollTop = row.offsetTop - view.clientHeight / 3;
}

function setTabStop(body, row) {
  for (const stop of body.querySelectorAll("tr[tabindex='0']")) stop.tabIndex = -1;
  if (row) row.tabIndex = 0;
}

// The arrow keys move among the rows, and Enter calls a row's `activate`. `atEnd` may add rows.
function moveAmongRows(body, atEnd = () => {}) {
  body.addEventListener("focusin", ({target}) => setTabStop(body, target.closest("tr")));
  body.onkeydown = (event) => {
    const row = event.target.closest("tr");
    const move = (by) => {
      const wanted = row.sectionRowIndex + by;
      if (wanted >= body.rows.length) atEnd();
      body.rows[Math.max(0, Math.min(wanted, body.rows.length - 1))].focus();
    };
    dispatchKey(event, {
      ArrowUp: () => move(-1),
      ArrowDown: () => move(1),
      PageUp: () => move(-ROWS_PER_PAGE_KEY),
      PageDown: () => move(ROWS_PER_PAGE_KEY),
      Home: () => move(-Infinity),
      End: () => move(Infinity),
      Enter: () => event.repeat || row.activate?.(),
    });
  };
}

// A column is {title, cell(row), count(row) or text(row)}, by which it is sorted. One that `isExtra`
// gives way in a narrow pane.
const shareColumn = (title, count, total) => ({
  title,
  count,
  cell: (row) => shareCell(count(row), total),
});

const countColumn = (title, count) => ({
  title,
  count,
  cell: (row) => element("td.number.dim", {}, Number(count(row)) && formatCount(count(row))),
});

// It takes the width that the others leave.
const nameColumn = (title, text, content) => ({
  title,
  text,
  cell: (row) => element("td.name", {title: text(row)}, content(row)),
});

const extraColumn = (column) => ({...column, isExtra: true});

// A table that is sorted whole, but put into the document in batches. The view's `NAME-sort` is the
// title of a column, after "-" if its order is reversed.
class SortedTable {
  // `decorate(node, row)` gives a row's node its `activate`, and may return rows to put under it.
  constructor(name, decorate) {
    this.sortName = `${name}-sort`;
    this.decorate = decorate;
    this.table = element("table.rows", {id: name}, element("thead"), element("tbody"));
    this.body = this.table.tBodies[0];
    const onclick = () => this.drawMore();
    this.more = element(
      "p.empty.rest",
      {},
      element("button", {type: "button", onclick}, "Show more"),
    );
    this.empty = element("p.empty", {id: `${name}-empty`});
    this.view = element("div.scroll", {}, this.table, this.more, this.empty);
    this.status = element("footer", {id: `${name}-status`, role: "status"});
    this.node = element("div.panel", {}, this.view, this.status);
    this.body.onclick = ({target}) => target.closest("tr")?.activate?.();
    moveAmongRows(this.body, () => this.drawMore());
  }

  show(view, rows, columns, emptyText) {
    const order = view[this.sortName] ?? "";
    this.columns = columns.filter(Boolean);
    const sorted =
      this.columns.find(({title}) => title === order.replace(/^-/, "")) ?? this.columns[0];
    const isReversed = order.startsWith("-");
    // Counts start with the largest, and texts with A.
    const {compare} = new Intl.Collator("en", {numeric: true});
    const ordered = (a, b) =>
      sorted.count
        ? compareCounts(sorted.count(b), sorted.count(a))
        : compare(sorted.text(a), sorted.text(b));
    this.rows = rows.toSorted(isReversed ? (a, b) => ordered(b, a) : ordered);
    const headings = this.columns.map((column) =>
      this.heading(column, column === sorted, isReversed),
    );
    const focused = this.table.tHead.querySelector(":focus")?.parentNode.cellIndex;
    fill(this.table.tHead, [element("tr", {}, headings)]);
    headings[focused]?.firstChild.focus();
    this.table.hidden = !rows.length;
    Object.assign(this.empty, {hidden: rows.length > 0, textContent: emptyText});
    this.drawnCount = 0;
    this.body.replaceChildren();
    this.drawMore();
    this.view.scrollTop = 0;
  }

  heading(column, isSorted, isReversed) {
    const onclick = () =>
      go({[this.sortName]: (isSorted && !isReversed ? "-" : "") + column.title});
    const direction = Boolean(column.count) === isReversed ? "ascending" : "descending";
    const heading = element(
      column.count ? "th.number" : "th",
      {ariaSort: isSorted ? direction : undefined},
      element("button.plain", {type: "button", onclick}, column.title),
    );
    heading.classList.toggle("extra", Boolean(column.isExtra));
    return heading;
  }

  drawMore() {
    for (const row of this.rows.slice(this.drawnCount, this.drawnCount + TABLE_BATCH_ROWS)) {
      const cells = this.columns.map((column) => column.cell(row));
      cells.forEach((cell, i) => cell.classList.toggle("extra", Boolean(this.columns[i].isExtra)));
      const node = element("tr", {row, tabIndex: this.drawnCount++ ? -1 : 0}, cells);
      this.body.append(node, ...(this.decorate(node, row) ?? []));
    }
    this.more.hidden = this.drawnCount === this.rows.length;
  }

  mark(isCurrent, scrolls = true) {
    const nodes = [...this.body.rows];
    const current = nodes.findLast(({row}) => isCurrent(row));
    for (const node of nodes) node.ariaCurrent = node === current;
    if (!current || !scrolls) return;
    setTabStop(this.body, current);
    scrollWithin(this.view, current);
  }
}
