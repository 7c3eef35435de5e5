// The cache lines that threads took from each other, with a picture of the bytes that each used.

const formatPercent = (percent) => formatShare(percent, 100, 1);

class CachelineList {
  constructor(report) {
    Object.assign(this, {report, id: "cachelines", title: "Sharing"});
    this.panel = element("div.panel");
  }

  load() {
    return pageData("cachelines");
  }

  show(view, {total, rest, lines}) {
    if (this.panel.firstChild) return;
    const stalls = Number(total.stallCycles)
      ? `, weighed by their ${formatCount(total.stallCycles)} cycles of waiting`
      : "";
    // It comes first, as a large share of a few misses means nothing.
    const totals = element(
      "p",
      {id: "cachelines-total"},
      `Shares are of ${formatCount(total.misses)} coherence-misses${stalls}. `,
      `False sharing causes ${formatShare(total.falseMisses, total.misses, 0)} of the misses. `,
      originBadge("estimated"),
    );
    const leftOut =
      rest.percent > 0 &&
      element("p.empty", {}, `Left out: lighter lines, with ${formatPercent(rest.percent)}.`);
    const nodes = lines.map((line) => this.lineNode(line));
    this.panel.append(element("div.scroll", {id: "cachelines"}, totals, nodes, leftOut));
  }

  lineNode(line) {
    const objects = [...new Set(line.users.map(({object}) => object).filter(Boolean))];
    const head = element(
      "div.head",
      {},
      element(
        "b.share.heat",
        {style: {"--share": `${line.percent}%`}},
        formatPercent(line.percent),
      ),
      element("b.kind", {}, `${line.sharing} sharing`),
      element("span.where", {}, `0x${line.address}, ${plural(line.threads, "thread")}`),
    );
    const body = element(
      "tbody",
      {},
      line.users.map((user) => this.userNode(user, line, objects.length > 1)),
    );
    setTabStop(body, body.rows[0]);
    moveAmongRows(body);
    const titles = [
      element("th.number", {}, "Misses"),
      element("th.number.extra", {}, "Stall cycles"),
      element("th", {}, "Bytes of the line"),
      element("th", {}, "Source and thread"),
    ];
    return element(
      "article.cacheline",
      {},
      head,
      objects.length && element("p", {}, objects[0], objects.length > 1 && ", and other data"),
      element("table.rows", {}, element("thead", {}, element("tr", {}, titles)), body),
      line.moreUsers && element("p.dim", {}, `and ${line.moreUsers} more`),
    );
  }

  userNode(user, {size}, namesObject) {
    const {place, access, offset} = user;
    const ranges = user.ranges.map(([first, last]) => {
      const style = {
        left: `${(100 * first) / size}%`,
        width: `${(100 * (last + 1 - first)) / size}%`,
      };
      return element("span", {style});
    });
    const {name, short} = this.report.describe(place.function);
    const source = place.line ? `${this.report.placeText(place)} ${short}` : short;
    const data = [
      user.field ?? (offset !== undefined && `at +${offset}`),
      namesObject && user.object && `of ${user.object}`,
    ];
    const whose = [user.thread, ...data].filter(Boolean).join(" ");
    const activate = () => this.report.goToPlace(place);
    return element(
      "tr",
      {tabIndex: -1, activate, onclick: activate},
      element("td.number", {}, formatCount(user.misses)),
      element("td.number.dim.extra", {}, formatCount(user.stallCycles)),
      element(
        "td",
        {},
        element(access === "read" ? "span.bytes.read" : "span.bytes", {}, ranges),
        element("span.dim", {}, `${access} ${user.bytes}`),
      ),
      element(
        "td.name",
        {title: `${name}\n${whose}`},
        element("span", {}, source),
        element("span.dim", {}, whose),
      ),
    );
  }
}
