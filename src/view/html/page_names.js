// Names of functions in little room. What tells one from another comes last, so the outer scopes
// give way first. `parts` are a name's scopes, each with its separator, and then the rest.

const UNKNOWN_NAME = "[unknown]";

// {name, short, parts}, from the full name and the parts of the short one.
function describeName(name, parts) {
  if (!name) return {name: UNKNOWN_NAME, short: UNKNOWN_NAME, parts: [UNKNOWN_NAME]};
  return {name, short: parts.join(""), parts};
}

// The whole short name, as a node that shrinks with its box.
function nameNode({parts}) {
  const scopes = element(
    "span.scopes",
    {},
    element("bdi", {dir: "ltr"}, parts.slice(0, -1).join("")),
  );
  return element("span.scoped", {}, scopes, element("span.own", {}, parts.at(-1)));
}

// The longest end of the name that `fits` accepts, or else its last part.
function nameThatFits({parts}, fits) {
  const ends = parts.map((_, first) => (first ? "…" : "") + parts.slice(first).join(""));
  return ends.find(fits) ?? parts.at(-1);
}
