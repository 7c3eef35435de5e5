// The panes of a page that fills the window: their tabs, their keys, and showing one alone.

const hasModifier = (event) => event.altKey || event.ctrlKey || event.metaKey;

// Runs the action that `actions` has for the event's key, if any.
function dispatchKey(event, actions) {
  if (hasModifier(event) || !Object.hasOwn(actions, event.key)) return;
  event.preventDefault();
  event.stopPropagation();
  actions[event.key]();
}

// A pane's content has one stop for Tab, within which the arrow keys move.
function focusPane(pane, options) {
  const stops = pane.querySelectorAll(".scroll [tabindex='0'], .scroll [aria-current='true'] a");
  const stop = [...stops].find((node) => node.checkVisibility());
  (stop ?? pane).focus(options);
}

// Where the panes are stacked, as on a phone, the one that has just changed may be out of sight.
const revealPane = (pane) => pane.scrollIntoView({block: "nearest"});

// Applies the changes, and puts the keyboard into the pane.
async function goToPane(pane, changes = {}) {
  const {alone} = currentView();
  await go({...changes, alone: alone && pane.dataset.name});
  revealPane(pane);
  focusPane(pane);
}

function setUpPanes() {
  for (const pane of document.querySelectorAll(".pane")) {
    const {name} = pane.dataset;
    const arrows = chartShape("path", {d: "M7 1h4v4M11 1 7 5M5 11H1V7M1 11l4-4"});
    const button = element(
      "button.alone",
      {
        type: "button",
        title: "Fill the window with this",
        ariaLabel: "Fill the window with this",
        onclick: () => go({alone: currentView().alone === name ? null : name}),
      },
      chartShape("svg", {viewBox: "0 0 12 12", "aria-hidden": true}, arrows),
    );
    pane.tabIndex = -1;
    pane.querySelector("header").append(button);
  }
}

function showPanes(view) {
  const panes = [...document.querySelectorAll(".pane")];
  const alone = panes.find((pane) => pane.dataset.name === view.alone);
  byId("panes").classList.toggle("has-one", Boolean(alone));
  for (const pane of panes) {
    pane.hidden = Boolean(alone) && pane !== alone;
    pane.querySelector("button.alone").ariaPressed = pane === alone;
  }
}

// Tabs, of which the view's `name` chooses one. A tab is {id, title, panel}.
class Tabs {
  constructor(strip, name, tabs) {
    this.tabs = tabs;
    strip.role = "tablist";
    for (const [index, tab] of tabs.entries()) {
      const step = async (by) => {
        const next = tabs.at((index + by) % tabs.length);
        await go({[name]: next.id});
        next.button.focus();
      };
      tab.count = element("span.count");
      tab.button = element(
        "button",
        {
          type: "button",
          role: "tab",
          id: `tab-${tab.id}`,
          onclick: () => go({[name]: tab.id}),
          onkeydown: (event) =>
            dispatchKey(event, {ArrowLeft: () => step(-1), ArrowRight: () => step(1)}),
        },
        tab.title,
        tab.count,
      );
      strip.append(tab.button);
    }
  }

  find(id) {
    return this.tabs.find((tab) => tab.id === id);
  }

  show(chosen) {
    for (const tab of this.tabs) {
      tab.button.ariaSelected = tab === chosen;
      tab.button.tabIndex = tab === chosen ? 0 : -1;
      tab.panel.hidden = tab.panel !== chosen.panel;
    }
  }
}

// Keys that work anywhere but in a field. Each is [label, meaning, {key: action}], and "?" lists them.
function setUpShortcuts(shortcuts) {
  const rows = shortcuts.map(([label, meaning]) =>
    element(
      "tr",
      {},
      element(
        "td",
        {},
        label.split(" ").map((key) => element("kbd", {}, key)),
      ),
      element("td", {}, meaning),
    ),
  );
  const help = pageDialog("keys", "Keys", element("table", {}, rows));
  const open = () => help.showModal();
  byId("theme").before(
    element(
      "button",
      {id: "help", type: "button", title: "Keys", ariaLabel: "Keys", onclick: open},
      "?",
    ),
  );
  const actions = Object.assign({"?": open}, ...shortcuts.map(([, , keys]) => keys));
  addEventListener("keydown", (event) => {
    // A browser stops a page that changes its address as fast as a held key repeats.
    if (!event.repeat && !event.target.closest("input, select, dialog"))
      dispatchKey(event, actions);
  });
}

function pageDialog(id, title, ...content) {
  const close = element("button", {type: "button", onclick: () => dialog.close()}, "Close");
  const dialog = element(
    "dialog.card",
    {id, ariaLabel: title, onclick: ({target}) => target === dialog && dialog.close()},
    element("header", {}, element("h2", {}, title), element("span.spacer"), close),
    element("div.scroll", {}, content),
  );
  document.body.append(dialog);
  return dialog;
}
