// What is above the panes: the run's notes, and its totals, which choose the event.

const KEY_EVENTS = [
  "cycles",
  "instructions",
  "branch-misses",
  "L1-dcache-load-misses",
  "cache-misses",
  "dTLB-load-misses",
];

// The matches of a search are in another order for another event.
const chooseEvent = ({name}) => go({event: name, match: null});

class Totals {
  constructor(report) {
    this.report = report;
    const {events, notes} = report;
    fill(
      byId("notes"),
      notes.map((note) => element("p.note", {}, note)),
    );
    this.tiles = new Map(this.tileEvents().map((event) => [event, this.tile(event)]));
    fill(byId("tiles"), this.tiles.values());
    this.details = this.detailsDialog();
    const onchange = ({target}) => chooseEvent(events[target.selectedIndex]);
    const options = events.map(({name}) => element("option", {}, name));
    this.select = element("select", {id: "event", ariaLabel: "Event", onchange}, options);
    const onclick = () => this.details.showModal();
    fill(byId("bar-controls"), [
      this.select,
      element("button", {id: "show-details", type: "button", onclick}, "All totals"),
    ]);
    this.shortcuts = [["e", "Choose the event", {e: () => this.select.focus()}]];
  }

  show() {
    this.select.selectedIndex = this.report.event.id;
    for (const [event, tile] of this.tiles) tile.ariaPressed = event === this.report.event;
  }

  // The events that the user chose, the usual ones, and then any, as far as there is room.
  tileEvents() {
    const {events, chosen} = this.report;
    const usual = KEY_EVENTS.flatMap((key) => events.filter(({name}) => name === key));
    const wanted = chosen.length < events.length ? chosen.map((id) => events[id]) : [];
    const unusual = wanted.filter((event) => !usual.includes(event)).slice(0, 2);
    return [...new Set([...unusual, ...usual, ...events])].slice(0, KEY_EVENTS.length);
  }

  // With `isBrief`, it fits beside the total in a tile.
  rateOf(event, isBrief) {
    const {events} = this.report;
    if (event.samples) return plural(event.samples, "sample");
    const whole = events.find(({name}) => name === event.shareOf);
    if (whole && Number(whole.total)) {
      const words = isBrief && event.name.endsWith("-misses") ? "missed" : `of ${whole.name}`;
      return `${formatShare(event.total, whole.total)} ${words}`;
    }
    const instructions = events.find(({name}) => name === "instructions");
    if (event.name !== "cycles" || !instructions || !Number(event.total)) return "";
    const rate = share(instructions.total, event.total).toFixed(2);
    return `${rate} ${isBrief ? "IPC" : "instructions per cycle"}`;
  }

  // Tab passes the tiles by, as the list of events does the same in one stop.
  tile(event) {
    const rate = element("span.dim", {title: this.rateOf(event)}, this.rateOf(event, true));
    const title = `${formatCount(event.total)} ${event.name}`;
    return element(
      "button.tile",
      {type: "button", tabIndex: -1, title, onclick: () => chooseEvent(event)},
      element("span", {}, event.name, originBadge(event.origin)),
      element("span", {}, element("strong", {}, formatShort(event.total)), rate),
    );
  }

  eventRow(event) {
    const onclick = () => {
      this.details.close();
      chooseEvent(event);
    };
    return element(
      "tr",
      {},
      element("td", {}, element("button.plain.link", {type: "button", onclick}, event.name)),
      element("td.number", {}, formatCount(event.total)),
      element("td", {}, originBadge(event.origin)),
      element("td.dim", {}, this.rateOf(event)),
      element("td.dim", {}, event.description),
    );
  }

  detailsDialog() {
    const {source, cpuModel, recordedAt, command, events} = this.report;
    const facts = Object.entries({Source: source, CPU: cpuModel, Recorded: recordedAt})
      .filter(([, text]) => text)
      .map((fact) => fact.join(": "));
    const titles = [
      element("th", {}, "Event"),
      element("th.number", {}, "Total"),
      element("th", {}, "Origin"),
      element("th", {colSpan: 2}, "Notes"),
    ];
    return pageDialog(
      "details",
      "The run",
      command && element("p", {id: "command"}, command),
      element("p.dim", {id: "facts"}, facts.join(" · ")),
      element(
        "table",
        {},
        element("thead", {}, element("tr", {}, titles)),
        element(
          "tbody",
          {id: "events"},
          events.map((event) => this.eventRow(event)),
        ),
      ),
    );
  }
}
