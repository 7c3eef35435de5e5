// The history's dashboard, from the parts that history.c writes.
//
// In the view, `benchmark`, `metric` and `place` each choose exactly one, `search` is a part of a
// name or a commit, `changed` leaves out the quiet series, and `cards` is how many to show.

const CARDS_AT_A_TIME = 40;
const MOST_CHANGE_ROWS = 1000;
const MOST_CHANGES_IN_A_CARD = 3;

const CHOICES = {benchmark: "All benchmarks", metric: "All metrics", place: "All machines"};
const UNNAMED = "(unnamed)";

let commits, trends;

const commitName = ({name, hash}) => element("span.hash", {title: hash}, name);

const changeShare = ({share, word, isWorse}) =>
  element(isWorse ? "span.worse" : "span.better", {}, `${share} ${word}`);

const driftSpan = ({previous, commit}) =>
  `gradually, from ${commits[previous].name} to ${commits[commit].name}`;

const changeRemark = ({previous, isReconfigured}) =>
  `The last result at the old level is at ${commits[previous].name}.` +
  (isReconfigured ? " The benchmark's configuration changed here." : "");

const hasText = (text, wanted) => text.toLowerCase().includes(wanted);

function searchMatches(view, trend, change) {
  const wanted = (view.search ?? "").trim().toLowerCase();
  if (hasText(trend.benchmark, wanted)) return true;
  return (change ? [change] : trend.changes).some(
    ({commit, isGradual}) =>
      !isGradual &&
      (commits[commit].hash.startsWith(wanted) || hasText(commits[commit].subject, wanted)),
  );
}

const choiceOf = (trend, name) => trend[name] || UNNAMED;

function isChosen(view, trend) {
  if (view.benchmark && trend.members) return false;
  if (Object.keys(CHOICES).some((name) => view[name] && view[name] !== choiceOf(trend, name)))
    return false;
  const isEventful = trend.changes.length || trend.isFailing;
  return searchMatches(view, trend) && (isEventful || !view.changed);
}

const onlyBenchmark = (benchmark) => ({benchmark, search: null, cards: null});

const cardCount = (view) => Math.max(CARDS_AT_A_TIME, Number(view.cards) || 0);

function cardHeader(trend) {
  const title = trend.members
    ? `Geometric mean of ${trend.members} benchmarks`
    : viewLink(
        "a",
        onlyBenchmark(trend.benchmark),
        {title: "Show only this benchmark"},
        trend.benchmark,
      );
  const direction = trend.better === "higher" ? "higher is better" : "";
  const revision = trend.revision && `revision ${trend.revision}`;
  return element(
    "header",
    {},
    element("h2", {}, title),
    element("span.metric", {}, trend.metric),
    originBadge(trend.origin),
    element("span.dim", {}, [trend.place, revision, direction].filter(Boolean).join(" · ")),
    element("span.spacer"),
    element(
      trend.isFailing ? "span.newest.worse" : "span.newest",
      {title: `At ${commits[trend.last].name}`},
      trend.newest,
    ),
  );
}

function cardFooter({changes, breaks, overall, isFailing, newest, last, message}) {
  const lines = changes.slice(-MOST_CHANGES_IN_A_CARD).map((change) => {
    if (change.isGradual) return element("p", {}, changeShare(change), driftSpan(change));
    const commit = commits[change.commit];
    return element(
      "p",
      {title: changeRemark(change)},
      changeShare(change),
      commitName(commit),
      commit.subject,
    );
  });
  const earlier = changes.length - lines.length;
  const failure = [element("span.worse", {}, newest), commitName(commits[last]), message];
  return element(
    "footer",
    {},
    isFailing && element("p", {title: message}, failure),
    overall &&
      element(
        "p.overall",
        {},
        changeShare(overall),
        `in all, since ${commits[overall.previous].name}`,
      ),
    lines.reverse(),
    earlier > 0 && `and ${plural(earlier, "earlier change")}`,
    breaks
      .slice(-MOST_CHANGES_IN_A_CARD)
      .reverse()
      .map((text) => element("p.break", {title: text}, text)),
  );
}

async function trendCard(trend) {
  const part = await pageData(`trend-${trend.index}`);
  const describe = (index) => {
    const {name, day, subject} = commits[part.commits[index]];
    return [part.values[index], name, day, subject].filter(Boolean).join(" · ");
  };
  return element(
    "article.card.trend",
    {id: `trend-${trend.index}`, tabIndex: -1},
    cardHeader(trend),
    lineChart(part.chart, trend.members ? 200 : 160, describe),
    cardFooter(trend),
  );
}

async function goToTrend(trend) {
  const view = currentView();
  const place = trends.filter((each) => !each.members && isChosen(view, each)).indexOf(trend);
  if (place >= cardCount(view)) await amend({cards: place + 1});
  byId(`trend-${trend.index}`).scrollIntoView({block: "center"});
  byId(`trend-${trend.index}`).focus();
}

function changeRow({trend, change}, index, rows) {
  const commit = commits[change.commit];
  const above = rows[index - 1]?.change;
  const isFirst = above?.commit !== change.commit || above.isGradual || change.isGradual;
  const subject = change.isGradual ? driftSpan(change) : commit.subject;
  const link = element(
    "button.plain",
    {type: "button", onclick: () => goToTrend(trend)},
    trend.benchmark,
  );
  return element(
    isFirst ? "tr.first" : "tr",
    {},
    element("td", {}, isFirst && !change.isGradual && commitName(commit)),
    element("td.dim", {}, isFirst && commit.day),
    element("td", {title: subject}, isFirst && subject),
    element("td", {title: `${trend.benchmark}\n${trend.place}`}, link),
    element("td", {}, trend.metric),
    element("td.number", {}, change.before),
    element("td.number", {}, change.after),
    element("td.number", {title: changeRemark(change)}, changeShare(change)),
    element("td", {}, originBadge(trend.origin), change.isReconfigured && " reconfigured"),
  );
}

function drawChanges(view, series) {
  const rows = series
    .flatMap((trend) => trend.changes.map((change) => ({trend, change})))
    .filter(({trend, change}) => searchMatches(view, trend, change))
    .sort((a, b) => b.change.commit - a.change.commit);
  const card = byId("changes");
  fill(card.querySelector("tbody"), rows.slice(0, MOST_CHANGE_ROWS).map(changeRow));
  card.querySelector(".scroll").hidden = !rows.length;
  const rest = rows.length - MOST_CHANGE_ROWS;
  card.querySelector("footer").textContent =
    rest > 0 ? `Filter to see ${plural(rest, "older change")}.` : rows.length ? "" : "None.";
  return rows;
}

function drawSummary(series, rows) {
  if (!series.length) return fill(byId("summary"), ["No results to show."]);
  const day = (pick, key) =>
    commits[series.map((trend) => trend[key]).reduce((a, b) => pick(a, b))].day;
  const worse = rows.filter(({change}) => change.isWorse).length;
  const counts = [
    ["worse", worse, "worse"],
    ["better", rows.length - worse, "better"],
    ["worse", series.filter((trend) => trend.isFailing).length, "failing"],
  ].filter(([, count]) => count);
  fill(byId("summary"), [
    `${formatCount(series.length)} series, ${day(Math.min, "first")} to ${day(Math.max, "last")}`,
    ...counts.flatMap(([tone, count, word]) => [
      " · ",
      element(`span.${tone}`, {}, `${count} ${word}`),
    ]),
  ]);
}

async function prepareDashboard(view) {
  const count = cardCount(view);
  const chosen = trends.filter((trend) => isChosen(view, trend));
  const series = chosen.filter((trend) => !trend.members);
  const means = chosen.filter((trend) => trend.members).slice(0, count);
  const cards = await Promise.all([...means, ...series.slice(0, count)].map(trendCard));
  return () => {
    showField(byId("search"), view.search);
    for (const name of Object.keys(CHOICES)) byId(name).value = view[name] ?? "";
    byId("changed").ariaPressed = Boolean(view.changed);
    drawSummary(series, drawChanges(view, series));
    fill(byId("means"), cards.slice(0, means.length));
    fill(byId("series"), cards.slice(means.length));
    byId("more").hidden = series.length <= count;
    byId("more").textContent = `Show more of the other ${series.length - count}`;
  };
}

function offer(name, all) {
  const {compare} = new Intl.Collator("en", {numeric: true});
  const series = trends.filter((trend) => !trend.members);
  const values = [...new Set(series.map((trend) => choiceOf(trend, name)))].sort(compare);
  const select = byId(name);
  fill(select, [
    element("option", {value: ""}, all),
    ...values.map((value) => element("option", {value}, value)),
  ]);
  select.hidden = values.length < 2;
  select.onchange = () =>
    go(name === "benchmark" ? onlyBenchmark(select.value) : {[name]: select.value, cards: null});
}

startPage(async () => {
  ({commits, trends} = await pageData("history"));
  trends.forEach((trend, index) => (trend.index = index));
  for (const [name, all] of Object.entries(CHOICES)) offer(name, all);
  bindField(byId("search"), "search", {benchmark: null, cards: null});
  byId("search").onkeydown = ({key, target: {value}}) => {
    if (key === "Enter" && trends.some(({benchmark}) => benchmark === value))
      go(onlyBenchmark(value));
  };
  byId("changed").onclick = () => go({changed: currentView().changed ? null : "yes", cards: null});
  byId("more").onclick = () => amend({cards: cardCount(currentView()) + CARDS_AT_A_TIME});
  await followAddress(prepareDashboard);
});
