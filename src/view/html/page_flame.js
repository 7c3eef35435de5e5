// A flame graph, with callers above callees. Only frames wide enough to see are in the document.
//
// In the view, `zoom` is the functions from the root down to the frame that fills the width, `search`
// is the words searched for, and `match` numbers the match that was stepped to, from the costliest.
//
// A page extends the class with:
//
//   describe(frame)     {name, short, parts}, as in page_names.js
//   paint(frame, node)  gives a frame's node its colour
//   status(frame)       nodes that say what the frame cost
//   matchedCost(frames) a text on what these cost together
//   choice(frame)       what else changes in the view when the frame is chosen

const FRAME_HEIGHT_PX = 18;
const MIN_FRAME_PX = 2;
const MIN_LABEL_PX = 28;
const LABEL_CHARACTER_PX = 6.6; // on average, with room to spare
const MIN_MATCH_SHARE = 0.12; // of the width, so that a match which was stepped to shows its name

const [FRAME_INLINED, FRAME_ESTIMATED] = [1, 2];

// Frames with {id, index, depth, cost, caller, callees, isInlined, isEstimated}, in pre-order. flame_frames.h has the data.
function buildFrames({functions, depths, flags}, costOf) {
  const stack = [];
  const frames = functions.map((id, index) => {
    const depth = depths[index];
    const frame = {id, index, depth, cost: costOf(index), caller: stack[depth - 1], callees: []};
    frame.isInlined = Boolean(flags[index] & FRAME_INLINED);
    frame.isEstimated = Boolean(flags[index] & FRAME_ESTIMATED);
    frame.caller?.callees.push(frame);
    stack[depth] = frame;
    return frame;
  });
  for (const {callees} of frames) callees.sort((a, b) => compareCounts(b.cost, a.cost));
  return frames;
}

// The frames from the root's callee down to this one.
function pathTo(frame) {
  const path = [];
  for (; frame.caller; frame = frame.caller) path.push(frame);
  return path.reverse();
}

const zoomText = (frame) =>
  pathTo(frame)
    .map(({id}) => id)
    .join(".");

class FlameGraph {
  // It fills a part of its pane's header with `tools`, and the rest of the pane with `node`.
  constructor() {
    const button = (id, label, text, onclick) =>
      element("button", {id, type: "button", title: label, ariaLabel: label, onclick}, text);
    this.field = element("input", {
      id: "flame-search",
      type: "search",
      placeholder: "Search  ( / )",
      ariaLabel: "Search the flame graph",
      onkeydown: (event) =>
        dispatchKey(event, {
          Enter: () => event.repeat || this.stepMatch(event.shiftKey ? -1 : 1),
          ArrowDown: () => this.tabStop?.focus(),
        }),
    });
    bindField(this.field, "search", {match: null});
    this.found = element("output.dim", {id: "flame-matches"});
    this.steps = [
      button("flame-previous", "The previous match (N)", "‹", () => this.stepMatch(-1)),
      button("flame-next", "The next match (n)", "›", () => this.stepMatch(1)),
    ];
    this.reset = button("flame-reset", "Reset the zoom (Escape)", "Reset zoom", () =>
      go({zoom: null}),
    );
    this.tools = element("span.tools", {}, this.found, this.field, this.steps, this.reset);
    this.area = element("div", {
      id: "flame",
      role: "group",
      ariaLabel: "Frames: arrow keys move, Enter zooms, Escape resets",
      onclick: ({target}) => target.frame && this.choose(target.frame),
      onmouseover: ({target}) => this.showStatus(target.frame),
      onmouseleave: () => this.showStatus(),
      onkeydown: (event) => this.onKey(event),
    });
    this.area.addEventListener("focusin", ({target}) => this.showStatus(target.frame));
    this.view = element("div.scroll", {id: "flame-view"}, this.area);
    this.statusLine = element("p", {id: "flame-status"});
    this.limits = element("p", {id: "flame-limits"});
    const footer = element("footer", {}, this.statusLine, this.limits);
    this.node = element("div.panel", {}, this.view, footer);

    this.drawn = new Map(); // frame -> element
    this.changed = {search: changeDetector(), shape: changeDetector(), place: changeDetector()};
    // Drawing may change the size that is observed, which an observer must not do at once.
    new ResizeObserver(() => requestAnimationFrame(() => this.zoom && this.draw())).observe(
      this.view,
    );
  }

  get shortcuts() {
    const search = async () => {
      await this.open();
      this.field.select();
    };
    const step = async (by) => {
      await this.open();
      await this.stepMatch(by);
    };
    return [
      ["g", "The flame graph", {g: () => this.open()}],
      ["/", "Search it", {"/": search}],
      ["n N", "The next or previous match", {n: () => step(1), N: () => step(-1)}],
      ["Escape", "Reset its zoom", {Escape: () => go({zoom: null})}],
    ];
  }

  open(changes) {
    return goToPane(this.node.closest(".pane"), changes);
  }

  // `isCurrent` tells the frames of the function that the page shows. The graph stays zoomed to the
  // same calls as far as these frames have them, which may be another event's.
  show(view, {frames, isCut, emptyText}, isCurrent) {
    Object.assign(this, {frames, isCut, emptyText, isCurrent});
    this.zoom = frames[0];
    for (const id of view.zoom?.split(".") ?? []) {
      const callee = this.zoom.callees.find((frame) => frame.id === Number(id));
      if (!callee) break;
      this.zoom = callee;
    }
    this.query = view.search?.trim() ?? "";
    if (this.changed.search(frames, this.query)) this.search();
    this.match = this.matches[view.match - 1];
    showField(this.field, view.search);
    this.reset.hidden = !this.zoom.caller;
    this.showFound();
    this.draw();
    this.showStatus();
  }

  search() {
    const isWanted = searchFor(this.query);
    const verdicts = new Map(); // by function, as frames are many more
    const matches = (frame) => {
      if (!verdicts.has(frame.id)) {
        const {name, short} = this.describe(frame);
        verdicts.set(frame.id, isWanted(name) || isWanted(short));
      }
      return verdicts.get(frame.id);
    };
    this.matches = this.query ? this.frames.slice(1).filter(matches) : [];
    this.matches.sort((a, b) => compareCounts(b.cost, a.cost));
    this.isMatch = new Set(this.matches);
    // A match below another is part of that one's cost already.
    const outermost = (frame) =>
      this.isMatch.has(frame) ? [frame] : frame.callees.flatMap(outermost);
    this.matchedText = this.query && this.matchedCost(outermost(this.frames[0]));
  }

  showFound() {
    const count = this.matches.length;
    const place = this.match ? `${formatCount(this.matches.indexOf(this.match) + 1)} of ` : "";
    const found = count ? `${place}${plural(count, "frame")}, ${this.matchedText}` : "No match";
    const caveat = "not counting those left out";
    this.found.textContent = this.query && (this.isCut && !count ? `${found}, ${caveat}` : found);
    this.found.title = this.isCut ? `${found}, ${caveat}` : "";
    for (const step of this.steps) step.hidden = !count;
  }

  // It zooms out to a match that is elsewhere, and in on one that is too narrow to read.
  stepMatch(by) {
    const count = this.matches.length;
    if (!count) return undefined;
    const from = this.match ? this.matches.indexOf(this.match) : Math.min(0, -by);
    const index = (from + by + count) % count;
    const match = this.matches[index];
    const around = [this.frames[0], ...pathTo(match)].filter(
      ({cost}) => share(match.cost, cost) >= MIN_MATCH_SHARE,
    );
    const zoom = around.includes(this.zoom) ? this.zoom : around[0];
    return go({...this.choice(match), match: index + 1, zoom: zoomText(zoom)});
  }

  async choose(frame) {
    await go({...(frame.caller && this.choice(frame)), zoom: zoomText(frame), match: null});
    this.drawn.get(frame)?.focus({preventScroll: true});
  }

  draw() {
    const hadFocus = this.area.contains(document.activeElement);
    this.width = this.area.clientWidth;
    if (this.changed.shape(this.zoom, this.width)) this.placeFrames();
    this.markFrames();
    // The frame to have in sight.
    const current = [...this.drawn.keys()]
      .filter((frame) => frame.depth >= this.zoom.depth && frame.caller && this.isCurrent(frame))
      .sort((a, b) => compareCounts(b.cost, a.cost))[0];
    const matches = [this.match, this.isMatch.has(current) && current, ...this.matches];
    const wanted = matches.find((frame) => this.drawn.has(frame)) ?? current ?? this.zoom;
    if (!this.changed.place(wanted, this.zoom, this.width, this.view.clientHeight)) return;
    this.setTabStop(wanted);
    if (hadFocus) this.tabStop?.focus({preventScroll: true});
    // Of a frame that fills the width, its callees matter; of another, its callers too.
    const rows = Math.floor(this.view.clientHeight / FRAME_HEIGHT_PX);
    const first = Math.max(this.zoom.depth - 2, wanted.depth - Math.ceil((rows * 2) / 3));
    this.view.scrollTop = first * FRAME_HEIGHT_PX;
  }

  placeFrames() {
    this.drawn.clear();
    if (!Number(this.zoom.cost)) {
      this.area.style.height = "";
      fill(this.area, [element("p.empty", {}, this.emptyText)]);
      return;
    }
    for (let above = this.zoom.caller; above; above = above.caller)
      this.place(above, 0, 1).classList.add("above");
    const depth = this.placeTree(this.zoom, 0);
    fill(this.area, this.drawn.values());
    this.area.style.height = `${(depth + 1) * FRAME_HEIGHT_PX}px`;
  }

  // Returns the greatest depth that it drew. `left` is a share of the whole width.
  placeTree(frame, left) {
    this.place(frame, left, share(frame.cost, this.zoom.cost));
    let depth = frame.depth;
    for (const callee of frame.callees) {
      const width = share(callee.cost, this.zoom.cost);
      if (width * this.width < MIN_FRAME_PX) break;
      depth = Math.max(depth, this.placeTree(callee, left));
      left += width;
    }
    return depth;
  }

  place(frame, left, width) {
    const described = this.describe(frame);
    const fits = (text) => (text.length + 1) * LABEL_CHARACTER_PX <= width * this.width;
    const style = {
      left: `${100 * left}%`,
      width: `${100 * width}%`,
      top: `${frame.depth * FRAME_HEIGHT_PX}px`,
    };
    const node = element(
      frame.isInlined ? "div.frame.inlined" : "div.frame",
      {style, frame, role: "button", tabIndex: -1, title: described.name},
      width * this.width >= MIN_LABEL_PX && nameThatFits(described, fits),
    );
    this.paint(frame, node);
    this.drawn.set(frame, node);
    return node;
  }

  // A match that is not drawn shows as a line under the nearest of its callers that is.
  markFrames() {
    const holders = new Set();
    for (let frame of this.matches.filter((match) => !this.drawn.has(match))) {
      while (frame && !this.drawn.has(frame)) frame = frame.caller;
      holders.add(frame);
    }
    this.area.classList.toggle("searching", Boolean(this.query));
    for (const [frame, {classList}] of this.drawn) {
      classList.toggle("match", this.isMatch.has(frame));
      classList.toggle("holds-match", holders.has(frame));
      classList.toggle("stepped-to", frame === this.match);
      classList.toggle("current", Boolean(frame.caller) && this.isCurrent(frame));
    }
  }

  showStatus(frame = this.match ?? this.zoom) {
    const described = this.describe(frame);
    const name = element("b", {title: described.name}, nameNode(described));
    fill(this.statusLine, [name, ...this.status(frame)]);
  }

  setTabStop(frame) {
    if (this.tabStop) this.tabStop.tabIndex = -1;
    this.tabStop = this.drawn.get(frame);
    if (this.tabStop) this.tabStop.tabIndex = 0;
  }

  onKey(event) {
    const {frame} = event.target;
    const row = [...this.drawn.keys()].filter(({depth}) => depth === frame.depth);
    const focus = (other) => {
      if (!this.drawn.has(other)) return;
      this.setTabStop(other);
      this.tabStop.focus();
    };
    const choose = () => event.repeat || this.choose(frame);
    dispatchKey(event, {
      ArrowUp: () => focus(frame.caller),
      ArrowDown: () => focus(frame.callees[0]),
      ArrowLeft: () => focus(row[row.indexOf(frame) - 1]),
      ArrowRight: () => focus(row[row.indexOf(frame) + 1]),
      Enter: choose,
      " ": choose,
    });
  }
}
