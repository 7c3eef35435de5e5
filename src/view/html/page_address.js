// A page's view is the fragment of its address, and nothing else. A control changes the address, and
// the page is drawn from that. So Back, Reload and a copied link all give what was on the screen.
//
// A view is {name: text}. In `changes` to it, null or "" removes a name.

let prepareView;
let viewsBegun = 0;

const currentView = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function addressWith(changes) {
  const fields = Object.entries({...currentView(), ...changes});
  return `#${new URLSearchParams(fields.filter(([, value]) => (value ?? "") !== ""))}`;
}

// Takes a step that Back undoes. The promise is of the drawn view.
function go(changes) {
  if (addressWith(changes) !== addressWith({})) history.pushState(null, "", addressWith(changes));
  return drawView();
}

// Changes the present step, without drawing it.
const rewriteAddress = (changes) => history.replaceState(null, "", addressWith(changes));

// Changes the present step.
function amend(changes) {
  rewriteAddress(changes);
  return drawView();
}

async function drawView() {
  const turn = ++viewsBegun;
  document.body.ariaBusy = true;
  const draw = await prepareView(currentView());
  if (turn !== viewsBegun) return;
  const pane = document.activeElement.closest(".pane");
  draw();
  // Drawing may have removed what had the focus, and the next key would then go nowhere.
  if (pane && !pane.contains(document.activeElement)) focusPane(pane, {preventScroll: true});
  document.body.ariaBusy = false;
}

// `prepare(view)` unpacks what the view needs, and returns a function that draws it. That is not
// called if a later view has overtaken this one.
function followAddress(prepare) {
  prepareView = prepare;
  addEventListener("hashchange", drawView);
  return drawView();
}

// A link within the page. Its address takes in the rest of the view just before it is used.
function viewLink(selector, changes, properties, ...children) {
  const refresh = () => (link.href = addressWith(changes));
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    (properties.follow ?? go)(changes);
  };
  const handlers = {onclick, onpointerenter: refresh, onfocus: refresh};
  const link = element(
    selector,
    {href: addressWith(changes), ...handlers, ...properties},
    ...children,
  );
  return link;
}

// Keeps a text field in the view. All that is typed into it is one step.
function bindField(field, name, alsoChanges = {}) {
  field.oninput = () => (currentView()[name] ? amend : go)({[name]: field.value, ...alsoChanges});
}

function showField(field, text = "") {
  if (field.value !== text) field.value = text;
}

// Says whether any of the values differs from those of the last call, to spare drawing.
function changeDetector() {
  let last = null;
  return (...values) => {
    const differs = !last || values.some((value, i) => value !== last[i]);
    last = values;
    return differs;
  };
}
