// The rows of a listing, for one event: its source, where a line opens to show its instructions, or
// its assembly. Under a row are its calls and the findings about it. Each row has at most one link
// or button, which Enter stands for.

const LONG_LISTING_ROWS = 250; // the cold stretches of a longer one are folded
const CONTEXT_ROWS = 4;
const HOT_SHARE = 0.05;
const WARM_SHARE = 0.005;
const CALLS_PER_ROW = 8;
const LIGHTEST_CALL_SHARE = 0.00005; // of the whole profile

// "taken 50.0%, missed 12.5% of 1,000", or nothing.
function branchRemark({executed, taken, missed}, prefix = "") {
  const rates = Object.entries({taken, missed}).filter(([, count]) => count !== undefined);
  if (!Number(executed ?? 0) || !rates.length) return null;
  const text = rates
    .map(([label, count]) => `${label} ${formatShare(count, executed, 1)}`)
    .join(", ");
  const isBad = share(missed ?? 0, executed) >= 0.1 && missed > 100;
  return element(
    isBad ? "span.remark.bad" : "span.remark",
    {},
    `${prefix}${text} of ${formatCount(executed)}`,
  );
}

// A line has the rates of its one branch, or of the one that is missed most. A sum would hide a bad
// branch among good ones, and would not be the figure that a finding gives.
function lineRemark(instructions, blamedAddresses) {
  const branches = instructions.filter(
    ({executed, taken, missed}) => executed && (taken ?? missed) !== undefined,
  );
  if (branches.length === 1 && branches[0].branch !== "return") return branchRemark(branches[0]);
  const missed = branches
    .filter((branch) => Number(branch.missed))
    .sort((a, b) => compareCounts(b.missed, a.missed));
  const worst = missed.find(({address}) => blamedAddresses.includes(address)) ?? missed[0];
  return (
    worst && branchRemark(worst, branches.length > 1 ? `1 of ${branches.length} branches: ` : "")
  );
}

// The calls that a listing's code makes. Those of inlined code get their lines in that listing.
function callsIn(listing, place, calls) {
  if (!listing?.copies.length) return calls.filter((call) => call.function === place.function);
  const hosts = new Set(listing.copies.map((copy) => copy.function));
  const instructionAt = new Map(listing.code.map((row) => [row.address, row]));
  return calls
    .filter((call) => hosts.has(call.function) && call.address && instructionAt.has(call.address))
    .map((call) => {
      const {file, line} = instructionAt.get(call.address);
      return {...call, function: place.function, file, line};
    });
}

class ListingRows {
  constructor(pane, listing, calls, showsCode) {
    Object.assign(this, {pane, report: pane.report, listing, showsCode});
    this.rows = showsCode ? listing.code : listing.source;
    this.total = listing.totals[this.report.event.id] ?? 0;
    this.firstFile = this.rows.find(({costs}) => costs)?.file;
    this.hasSeveralFiles = this.rows.some(({costs, file}) => costs && file !== this.firstFile);
    const instructions = listing.code.filter(({address}) => address);
    this.instructionsOfLine = Map.groupBy(instructions, lineKey);
    this.instructionAt = new Map(instructions.map((row) => [row.address, row]));
    this.calls = Map.groupBy(calls, (call) => this.keyOf(call));
    this.nodes = new Map(); // row -> its element, or that of the fold that hides it
    this.unfolded = new Set(); // the keys of the rows whose folds the view has opened
    this.openNodes = new Map(); // a line's row -> the elements of its instructions
    const places = this.report.explanation.findings.flatMap((finding, index) =>
      finding.places.map((place) => ({...place, finding, number: index + 1})),
    );
    // Inlined code has a finding if it has the instruction that the finding blames.
    const blamed = listing.copies.length
      ? places
          .filter((place) => listing.copies.some((copy) => copy.function === place.function))
          .map((place) => ({...place, line: 0}))
      : places.filter((place) => place.function === this.report.function);
    this.findings = Map.groupBy(blamed, (place) => this.rowAt(place));
  }

  costOf(row) {
    return row.costs?.[this.report.event.id] ?? 0;
  }

  keyOf(place) {
    return this.showsCode ? place.address : lineKey(place);
  }

  // A line stands for its hottest instruction, and an instruction for its line.
  rowAt(place) {
    const instruction = this.instructionAt.get(place.address);
    if (this.showsCode)
      return (
        instruction ??
        (place.line ? this.byCost(this.instructionsOfLine.get(lineKey(place)) ?? [])[0] : undefined)
      );
    const lineAt = (wanted) =>
      this.rows.find((row) => row.costs && lineKey(row) === lineKey(wanted));
    return (place.line ? lineAt(place) : undefined) ?? (instruction && lineAt(instruction));
  }

  nodeOf(row) {
    this.nodes.get(row).unfold?.();
    return this.nodes.get(row);
  }

  byCost(rows) {
    return rows.toSorted((a, b) => compareCounts(this.costOf(b), this.costOf(a)));
  }

  hottest() {
    const isHot = (row) =>
      (this.showsCode ? row.address : row.line) &&
      share(this.costOf(row), this.total) >= WARM_SHARE;
    return this.byCost(this.rows.filter(isHot));
  }

  costliestCall() {
    const [call] = [...this.calls.values()].flat().sort((a, b) => compareCounts(b.self, a.self));
    return call && this.rowAt(call);
  }

  callsOf(row) {
    const calls = (row.costs && this.calls.get(this.keyOf(row))) ?? [];
    return mergeCalls(calls).sort((a, b) => compareCounts(b.self, a.self));
  }

  isWarm(row) {
    return (
      share(this.costOf(row), this.total) >= WARM_SHARE ||
      this.findings.has(row) ||
      this.callsOf(row).some(({self}) => share(self, this.report.event.total) >= WARM_SHARE)
    );
  }

  foldedNodes() {
    const isShown = this.rows.map(() => this.rows.length <= LONG_LISTING_ROWS);
    this.rows.forEach((row, i) => {
      if (this.isWarm(row)) isShown.fill(true, Math.max(0, i - CONTEXT_ROWS), i + CONTEXT_ROWS + 1);
    });
    const nodes = [];
    for (let first = 0, end = 0; first < this.rows.length; first = end) {
      while (end < this.rows.length && isShown[end] === isShown[first]) end++;
      const isFolded = !isShown[first] && end - first > CONTEXT_ROWS;
      nodes.push(isFolded ? this.fold(first, end) : this.rangeNodes(first, end));
    }
    return nodes.flat();
  }

  fold(first, end) {
    const rows = this.rows.slice(first, end);
    const counted = rows.filter((row) => (this.showsCode ? row.address : row.costs));
    const unfold = () => {
      const nodes = this.rangeNodes(first, end);
      for (const row of nodes) node.before(row);
      if (node.contains(document.activeElement)) nodes[0].focus({preventScroll: true});
      node.remove();
    };
    const text = `Show ${plural(counted.length, this.showsCode ? "colder instruction" : "colder line")}`;
    const onclick = () => (counted.length ? this.pane.unfold(counted[0]) : unfold());
    const node = this.rowNode("tr.fold", {
      cost: sumCounts(counted.map((row) => this.costOf(row))),
      content: element("button.plain.link", {type: "button", onclick}, text),
    });
    node.unfold = unfold;
    for (const row of rows) this.nodes.set(row, node);
    return node;
  }

  rangeNodes(first, end) {
    return this.rows.slice(first, end).flatMap((row, offset) => {
      const index = first + offset;
      const nodes = !row.costs
        ? [
            this.rowNode("tr.dim", {
              label: "⋮",
              content: row.host && `in ${this.report.describe(row.host).short}`,
            }),
          ]
        : this.showsCode
          ? this.codeNodes(row, this.listing.lanes[index])
          : this.lineNodes(row);
      this.nodes.set(row, nodes[0]);
      nodes.splice(1, 0, ...this.calloutNodes(row));
      const startsFile =
        row.costs && (!offset || (this.rows[index - 1].file ?? row.file) !== row.file);
      return !this.showsCode && this.hasSeveralFiles && startsFile
        ? [this.fileNode(row.file), ...nodes]
        : nodes;
    });
  }

  wire(node) {
    const control = node.querySelector("a, button");
    if (control) control.tabIndex = -1;
    return Object.assign(node, {tabIndex: -1, activate: () => control?.click()});
  }

  // Text that wraps goes on to the right of its `indent`.
  rowNode(selector, {cost = 0, label, lanes, content, indent = ""}) {
    const node = element(
      selector,
      {},
      shareCell(cost, this.total),
      element("td.number.dim", {}, Number(cost) && formatCount(cost)),
      element("td.number.dim", {}, label),
      element("td.lanes", {ariaHidden: true}, lanes),
      element("td.text", {style: {"--indent": indent.length}}, content),
    );
    const heat = share(cost, this.total);
    if (heat >= WARM_SHARE) node.classList.add(heat >= HOT_SHARE ? "hot" : "warm");
    return this.wire(node);
  }

  fileNode(file) {
    const path = this.report.files[file];
    const cell = element("td", {colSpan: 5, title: path}, path ? baseName(path) : "No file");
    return this.wire(element("tr.file", {file}, cell));
  }

  calloutNodes(row) {
    const places = Map.groupBy(this.findings.get(row) ?? [], ({number}) => number);
    return [...places.values()].map(([{finding, number, role}]) => {
      const follow = (changes) =>
        goToPane(byId("list-pane"), {...this.pane.changesToMark(row), ...changes});
      const link = viewLink("a", {list: "findings", finding: number}, {follow}, finding.kind);
      const [, evidence] = finding.paragraphs.find(([label]) => label === "Evidence") ?? [];
      const cell = element(
        "td",
        {colSpan: 5},
        role === "also" ? "↑ Part of " : "↑ ",
        link,
        `: ${formatShare(finding.share, 1, 0)} of ${finding.shareOf}. `,
        role !== "also" && element("span.evidence", {}, evidence),
      );
      return this.wire(element("tr.callout", {}, cell));
    });
  }

  lineNodes(row) {
    const instructions = this.instructionsOfLine.get(lineKey(row)) ?? [];
    const number = row.line ? String(row.line) : "?";
    const onclick = () => this.pane.toggleLine(row);
    const opener = {
      type: "button",
      title: "This line's instructions",
      ariaExpanded: false,
      onclick,
    };
    const absent = element("span.dim", {}, row.line ? "(no text)" : "(no line information)");
    const blamed = (this.findings.get(row) ?? []).map(({address}) => address);
    const indent = row.text?.match(/^ */)[0] ?? "";
    const node = this.rowNode("tr.line", {
      indent,
      cost: this.costOf(row),
      label: instructions.length ? element("button.plain", opener, number) : number,
      content: [row.text ?? absent, lineRemark(instructions, blamed)],
    });
    return [node, ...this.inlinedNodes(row, indent), ...this.callNodes(row, indent)];
  }

  // A light call has no listing of its own, but its function may have one of all its copies.
  inlinedNodes(row, indent) {
    const {function: outermost, inside} = this.report.place;
    const isWarm = (call) => share(this.costOf(call), this.total) >= WARM_SHARE;
    return this.byCost((row.inlinedCalls ?? []).filter(isWarm)).map((call) => {
      const step = `${lineKey(row)}.${call.function}`;
      const places = [
        {function: outermost, inside: inside ? `${inside}_${step}` : step},
        {function: call.function},
      ];
      const place = places.find((each) => hasPageData(listingName(each)));
      const {name, short} = this.report.describe(call.function);
      const remark = element(
        "span.remark",
        {},
        `inlined, ${formatShare(this.costOf(call), this.costOf(row), 0)} of this line`,
      );
      const link = place ? this.link(row, place, short) : element("span", {}, short);
      return this.rowNode("tr.inlined.dim", {
        indent,
        content: [`${indent}↳ `, Object.assign(link, {title: name}), remark],
      });
    });
  }

  showUnfolded(keys) {
    this.unfolded = keys;
    for (const row of keys.size ? this.rows : [])
      if (row.costs && keys.has(this.keyOf(row))) this.nodeOf(row);
  }

  showOpenLines(keys) {
    if (this.showsCode) return;
    for (const row of this.rows) {
      const instructions = row.costs && this.instructionsOfLine.get(lineKey(row));
      const isOpen = keys.has(lineKey(row));
      if (!instructions || isOpen === this.openNodes.has(row)) continue;
      const node = this.nodeOf(row);
      node.querySelector("button").ariaExpanded = isOpen;
      for (const nested of this.openNodes.get(row) ?? []) nested.remove();
      this.openNodes.delete(row);
      if (!isOpen) continue;
      this.openNodes.set(
        row,
        instructions.map((each) => this.instructionNode("tr.nested", each)),
      );
      for (const nested of this.openNodes.get(row).toReversed()) node.after(nested);
    }
  }

  // A link from `row` to a place.
  link(row, place, text, changes) {
    const follow = () => {
      this.pane.leave(row);
      this.report.goToPlace(place, changes);
    };
    const title = this.report.describe(place.function).name;
    return viewLink("a", {...this.report.placeChanges(place), ...changes}, {title, follow}, text);
  }

  functionLink(row, id) {
    return this.link(row, {function: id}, this.report.describe(id).short);
  }

  targetLink(row, {isLocal, address, function: id}) {
    if (!isLocal) return id && this.functionLink(row, id);
    return this.link(
      row,
      {function: this.report.function, inside: this.report.place.inside, address},
      address,
      {show: "assembly"},
    );
  }

  callNodes(row, indent = "", lanes = "") {
    const {total} = this.report.event;
    const calls = this.callsOf(row).filter(({self}) => share(self, total) >= LIGHTEST_CALL_SHARE);
    const contents = calls
      .slice(0, CALLS_PER_ROW)
      .map(({callee, count, self}) => [
        `${indent}↳ `,
        this.functionLink(row, callee),
        element(
          "span.remark",
          {},
          count > 0 && `${plural(count, "call")}, `,
          `${formatShare(self, total)} of the total inside`,
        ),
      ]);
    if (calls.length > CALLS_PER_ROW)
      contents.push(`${indent}  and ${calls.length - CALLS_PER_ROW} more`);
    return contents.map((content) => this.rowNode("tr.call.dim", {lanes, content, indent}));
  }

  placeText(row) {
    return row.line ? this.report.placeText(row) : "";
  }

  codeNodes(row, lanes) {
    if (!row.address) {
      // A bare line number between every two instructions would only be in the way.
      if (row.text === undefined && !row.inlined && !this.hasSeveralFiles) return [];
      const inlined =
        row.inlined &&
        element("span.remark", {}, `inlined ${this.report.describe(row.inlined).short}`);
      const content = [`${this.placeText(row)}  ${row.text?.trim() ?? ""}`, inlined];
      return [Object.assign(this.rowNode("tr.interleaved", {lanes, content}), {file: row.file})];
    }
    const node = this.instructionNode("tr", row, lanes);
    const below = lanes.replace(/[┌├┬┼]/g, "│").replace(/[^│]/g, " "); // what passes on its way down
    const calls = this.callNodes(row, "  ", below);
    if (row.branch !== "indirect" || calls.length) return [node, ...calls];
    const contents = (row.targets ?? []).map((target) => [
      "  → ",
      this.targetLink(row, target) ?? target.address,
      element("span.remark", {}, row.executed && formatShare(target.count ?? 0, row.executed, 1)),
      target.isLocal &&
        element("span.remark", {}, this.placeText(this.instructionAt.get(target.address))),
    ]);
    if (row.moreTargets) contents.push(`    and ${row.moreTargets} more`);
    return [
      node,
      ...contents.map((content) => this.rowNode("tr.target.dim", {lanes: below, content})),
    ];
  }

  instructionNode(selector, row, lanes) {
    const target = row.branch !== "indirect" && row.targets?.[0];
    const node = this.rowNode(selector, {
      cost: this.costOf(row),
      label: row.address,
      lanes,
      content: [
        element("span.mnemonic", {}, row.mnemonic),
        (target && this.targetLink(row, target)) || row.operands,
        branchRemark(row),
      ],
    });
    node.classList.add("instruction");
    node.classList.toggle("never-ran", Boolean(row.neverRan));
    return node;
  }
}
