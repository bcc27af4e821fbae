// Shows the view or page that the address names. All its figures are drawn at once, so it can be tabbed and printed.
const main = document.querySelector("main");
const reportTitle = document.title;
const MOST_KEPT = 6;
const kept = new Map(); // recent views by address, so that Back finds them as they were left
let current = null;

// Puts a choice into the address, so that a reload or a copied link has it.
function remember(name, value) {
  const { choices } = parsed(location.hash);
  value ? choices.set(name, value) : choices.delete(name);
  const first = location.hash.split("&")[0] || "#overview";
  const address = [first, ...[...choices].map((pair) => pair.map(encodeURIComponent).join("="))].join("&");
  kept.delete(location.hash);
  history.replaceState(history.state, "", address);
  kept.set(location.hash, current);
}

function articlesOf({ kind, key, name }) {
  // These hold what the report itself wrote and escaped.
  const article = (source) => element("article", { innerHTML: source.textContent });
  if (kind === "all") {
    const [first, ...others] = [...document.querySelectorAll("script[data-is-printed]")].map(article);
    first.prepend(element("p", { className: "only-on-screen" }, button("Print", async () => {
      await current.drawing;
      print();
    })));
    return [first, ...others];
  }
  // An address that was typed may have a code in another spelling, or a part of the disease's.
  const meant = sources.has(name) ? null : pageWithCode(kind, key);
  const source = sources.get(meant ? parsed(meant.address).name : name);
  if (source) return [article(source)];
  const missing = key ? `This atlas has no ${kind} named ${key}` : `This atlas has no view named ${kind}`;
  return [element("article", {}, element("h1", {}, missing), element("p", {}, "Try the search, or the links to the views."))];
}

function newView(address) {
  const view = { content: element("div", {}, ...articlesOf(address)) };
  view.content.querySelectorAll("table").forEach(prepareTable);
  view.content.querySelector("h1").tabIndex = -1;
  view.draw = async () => {
    for (const place of view.content.querySelectorAll("figure:empty")) {
      await new Promise((resolve) => setTimeout(resolve)); // the reader's typing and clicks come first
      if (view !== current) return;
      await drawFigure(place, address.choices);
    }
  };
  return view;
}

function keep(view) {
  kept.delete(location.hash);
  kept.set(location.hash, view);
  if (kept.size <= MOST_KEPT) return;
  const [[address, oldest]] = kept;
  kept.delete(address);
  oldest.content.querySelectorAll("figure").forEach((place) => place.release?.());
}

// A table that is wider than the window can be scrolled by keyboard too.
function markScrollingTables() {
  for (const table of main.querySelectorAll(".table")) if (table.scrollWidth > table.clientWidth) table.tabIndex = 0;
}

async function route(event) {
  const address = parsed(location.hash);
  const leftAt = history.state?.scroll;
  if (current) current.focused = main.contains(document.activeElement) ? document.activeElement : null;
  const view = (current = kept.get(location.hash) ?? newView(address));
  keep(view);
  main.ariaBusy = true;
  main.replaceChildren(view.content);
  byId("vg-tooltip-element")?.classList.remove("visible");
  const heading = main.querySelector("h1");
  document.title = heading.textContent === reportTitle ? reportTitle : `${heading.textContent} · ${reportTitle}`;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${address.kind}` ? "page" : null;
  scrollTo(0, leftAt ?? 0);
  if (event) ((leftAt !== undefined && view.focused) || heading).focus({ preventScroll: true });
  const scrolledTo = scrollY;

  await (view.drawing = (view.drawing ?? Promise.resolve()).then(view.draw));
  if (view !== current) return;
  if (leftAt && scrolledTo < leftAt) scrollTo(0, leftAt); // the figures have now given the page its height
  markScrollingTables();
  main.ariaBusy = false;
}

const noteScroll = () => main.ariaBusy === "true" || history.replaceState({ scroll: scrollY }, "");
history.scrollRestoration = "manual";
addEventListener("scrollend", noteScroll);
addEventListener("click", noteScroll, { capture: true });
addEventListener("hashchange", route);
addEventListener("resize", markScrollingTables);
byId("skip").addEventListener("click", () => main.querySelector("h1").focus());

let openedToPrint = [];
addEventListener("beforeprint", () => {
  openedToPrint = [...main.querySelectorAll("article > details:not([open])")];
  openedToPrint.forEach((details) => (details.open = true));
});
addEventListener("afterprint", () => openedToPrint.forEach((details) => (details.open = false)));
route();
