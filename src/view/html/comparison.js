// The page of `compare --html`. It lists the benchmarks worst first, and explains the chosen one.

// A line's cost for one entry of a region may be a fraction.
const costs = new Intl.NumberFormat("en-US", {maximumFractionDigits: 2});
const differences = new Intl.NumberFormat("en-US", {
  maximumFractionDigits: 2,
  signDisplay: "exceptZero",
});

const shadeOf = (difference) => (difference > 0 ? "more" : difference < 0 ? "less" : "dim");
const verdictShade = (change) => (change.fails_gate ? "more" : change.is_better ? "less" : "dim");

function headings(...titles) {
  const cell = (title) =>
    title.startsWith(">") ? element("th.number", {}, title.slice(1)) : element("th", {}, title);
  return element("thead", {}, element("tr", {}, titles.map(cell)));
}

const scrolling = (table) => element("div.scroll", {}, table);

function partsTable(parts) {
  const row = (part) =>
    element(
      "tr",
      {},
      element(`td.number.${shadeOf(part.change)}`, {}, part.size),
      element("td", {}, part.cause),
      element("td.dim", {}, part.evidence),
      element("td.name", {}, part.functions.join(", ")),
    );
  const head = headings(">Of the time", "Cause", "Count", "Mainly in");
  return scrolling(element("table.parts", {}, head, element("tbody", {}, parts.map(row))));
}

function lineRow(line, largest) {
  const difference = line.new - line.old;
  const style = {"--share": `${100 * share(Math.abs(difference), largest)}%`};
  const mark = !line.old_line ? "+" : !line.new_line ? "−" : " ";
  return element(
    line.new_line ? "tr.line" : "tr.line.gone",
    {},
    element(`td.number.change-size.${shadeOf(difference)}`, {style}, differences.format(difference)),
    element("td.number.dim", {}, line.old_line > 0 && costs.format(line.old)),
    element("td.number.dim", {}, line.new_line > 0 && costs.format(line.new)),
    element("td.number.dim", {}, `${line.new_line || line.old_line}`),
    element("td.code", {}, `${mark} ${line.text}`),
  );
}

function linesTable({lines, line_count}) {
  if (!line_count) return element("p.empty", {}, "No lines are known. Build with -g to see them.");
  const largest = Math.max(...lines.map((line) => Math.abs(line.new - line.old)));
  const rows = lines.flatMap((line, index) => [
    line.file !== lines[index - 1]?.file &&
      element("tr.file", {}, element("td", {colSpan: 4}), element("td", {}, line.file)),
    lineRow(line, largest),
  ]);
  const head = headings(">Change", ">Before", ">After", ">Line", "Source");
  return element(
    "div",
    {},
    scrolling(element("table.lines", {}, head, element("tbody", {}, rows))),
    lines.length < line_count &&
      element("p.empty", {}, `${plural(line_count - lines.length, "line")} changed less.`),
  );
}

function functionSection(each, index) {
  const difference = BigInt(each.new) - BigInt(each.old);
  return element(
    "details.function",
    {open: index === 0},
    element(
      "summary",
      {},
      element(`span.change.${shadeOf(difference)}`, {}, differences.format(difference)),
      element("span.symbol", {}, each.symbol),
      element("span.dim", {}, `${formatCount(each.old)} → ${formatCount(each.new)}`),
    ),
    linesTable(each),
  );
}

function explanation(change) {
  if (change.failure) return [element("pre", {}, change.failure.join("\n"))];
  if (!change.functions) {
    const why = change.size === "none" ? "Nothing changed." : "Only simulated metrics have functions.";
    return [element("p.empty", {}, why)];
  }
  const omitted = change.function_count - change.functions.length;
  return [
    element("p", {id: "reason"}, change.reason),
    change.parts.length > 0 && partsTable(change.parts),
    element("h3", {}, "Functions that differ"),
    ...change.functions.map(functionSection),
    element(
      "footer",
      {},
      omitted > 0 && `${plural(omitted, "function")} changed less. `,
      "A line with + ran only in the new revision, and one with − only in the old.",
    ),
  ];
}

function choose(change, button) {
  for (const other of byId("verdicts").querySelectorAll("[aria-pressed=true]"))
    other.ariaPressed = false;
  button.ariaPressed = true;
  const header = element(
    "header",
    {},
    element("h2", {}, `${change.benchmark}: ${change.metric}`),
    element(`span.${verdictShade(change)}`, {}, change.size),
    originBadge(change.source),
  );
  fill(byId("detail"), [header, ...explanation(change)]);
}

function verdictRow(change) {
  const button = element("button.plain", {type: "button", ariaPressed: false}, change.benchmark);
  return element(
    "tr",
    {onclick: () => choose(change, button)},
    element("td.name", {}, button),
    element("td", {}, change.metric),
    element("td", {}, originBadge(change.source)),
    element("td.number", {}, change.old),
    element("td.number", {}, change.new),
    element(`td.number.${verdictShade(change)}`, {}, change.size),
    element(`td.${verdictShade(change)}`, {}, change.verdict || "same"),
  );
}

startPage(async () => {
  const data = await pageData("comparison");
  const mergeBase = data.merge_base_with ? ` (the merge base with ${data.merge_base_with})` : "";
  const facts = {Before: data.base + mergeBase, After: data.head, "CPU model": data.cpu_model};
  const fact = ([name, text]) => (text ? [element("dt", {}, name), element("dd", {}, text)] : []);
  byId("summary").textContent = data.summary;
  fill(byId("facts"), Object.entries(facts).flatMap(fact));
  fill(byId("warnings"), data.warnings.map((warning) => element("p.note", {}, warning)));
  fill(byId("verdicts"), [
    headings("Benchmark", "Metric", "Source", ">Before", ">After", ">Change", "Verdict"),
    element("tbody", {}, data.changes.map(verdictRow)),
  ]);
  byId("verdicts").querySelector("tbody tr")?.click();
  document.body.ariaBusy = "false";
});
