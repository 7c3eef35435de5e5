// What `misscope explain` says. Each finding is a row, and the one that the view's `finding` numbers
// is open. Nothing here depends on a finding's kind: report_findings.h gives its words.

const LEAST_LABELLED_SHARE = 0.1; // of the bar; a narrower part has room for no word

const chosenFinding = ({findings}, view) => findings[view.finding - 1] ?? findings[0];

const paragraphNode = ([label, text]) =>
  element("p", {}, label && element("b", {}, `${label} `), text);

// Where the whole time goes: a bar of the largest groups of causes, and the same in words.
function topDownNodes({groups, cycles, paragraphs}) {
  const parts = groups.map(([name, cost], index) => {
    const label = `${name.replaceAll("-", " ")} ${formatShare(cost, cycles, 0)}`;
    const style = {
      width: `${100 * share(cost, cycles)}%`,
      "--hue": OBJECT_HUES[index],
      "--shade": 0.5,
    };
    return element(
      "span",
      {style, title: label},
      share(cost, cycles) >= LEAST_LABELLED_SHARE && label,
    );
  });
  return [
    element("h2", {}, "Where the whole time goes ", originBadge("estimated")),
    element("div.top-down", {ariaHidden: true}, parts),
    ...paragraphs.map(paragraphNode),
  ];
}

class FindingList {
  constructor(report) {
    Object.assign(this, {report, id: "findings", title: "Findings"});
    const {basis, summary, unknowns, findings, topDown} = report.explanation;
    this.nodes = findings.map((finding, index) => this.findingNode(finding, index + 1));
    const closing = element(
      "div.closing",
      {},
      topDown && topDownNodes(topDown),
      element("p", {id: "findings-summary"}, summary),
      findings.length && element("p.dim", {}, basis),
      unknowns.length &&
        element(
          "details.unknowns.dim",
          {},
          element("summary", {}, "What this profile cannot show"),
          unknowns.map((unknown) => element("p", {}, unknown)),
        ),
    );
    this.view = element("div.scroll", {id: "findings"}, this.nodes, closing);
    this.panel = element("div.panel", {}, this.view);
    this.isNew = changeDetector();
  }

  findingNode(finding, number) {
    const {places, gain, source, paragraphs} = finding;
    const onclick = () => go({finding: number, ...this.report.placeChanges(places[0])});
    const step = (by) => this.nodes[number - 1 + by]?.firstChild.focus();
    const onkeydown = (event) =>
      dispatchKey(event, {ArrowUp: () => step(-1), ArrowDown: () => step(1)});
    const style = {"--share": `${100 * finding.share}%`};
    const head = element(
      "button.head",
      {type: "button", onclick, onkeydown},
      element("b.share.heat", {style}, formatShare(finding.share, 1, 0)),
      element("b.kind", {}, finding.kind),
      element("span.where", {}, this.placeText(places[0])),
    );
    const body = element(
      "div.body",
      {},
      element(
        "p.places",
        {},
        places.map((place, i) => this.placeNode(place, places[i - 1])),
      ),
      source && element("code", {}, source),
      paragraphs.map(paragraphNode),
      element(
        "p.dim",
        {},
        `${formatShare(finding.share, 1, 0)} of ${finding.shareOf}. ${gain} `,
        originBadge("estimated"),
      ),
    );
    return element("article.finding", {finding}, head, body);
  }

  placeText(place) {
    return place.line ? this.report.placeText(place) : this.report.describe(place.function).short;
  }

  placeNode(place, previous) {
    const {short, object} = this.report.describe(place.function);
    const text =
      place.role === "also"
        ? this.placeText(place)
        : `${short} (${place.line ? this.placeText(place) : object})`;
    const role = previous?.role === place.role ? ", " : `${previous ? "; " : ""}${place.role} `;
    return element("span", {}, element("span.dim", {}, role), this.report.placeLink(place, text));
  }

  show(view) {
    const chosen = chosenFinding(this.report.explanation, view);
    if (!this.isNew(chosen)) return;
    for (const node of this.nodes) {
      const isOpen = node.finding === chosen;
      Object.assign(node.firstChild, {ariaExpanded: isOpen, tabIndex: isOpen ? 0 : -1});
      node.lastChild.hidden = !isOpen;
    }
    const {offsetTop = 0, offsetHeight = 0} =
      this.nodes.find(({finding}) => finding === chosen) ?? {};
    const least = offsetTop + offsetHeight - this.view.clientHeight;
    this.view.scrollTop = Math.min(offsetTop, Math.max(this.view.scrollTop, least));
  }
}
