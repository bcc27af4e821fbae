"use strict";
// Text from the data only ever enters the page through textContent and append, so it is never read as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const diseases = new Map(data.diseases.map((view) => [view.name, view]));
const byId = (id) => document.getElementById(id);
const MOST_SVG_MARKS = 6000;
const MOST_MATCHES = 30;

function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

const addressOf = (name) => "#disease=" + encodeURIComponent(name);
const linkTo = (name) => Object.assign(element("a", diseases.get(name).label), { href: addressOf(name) });

function table(caption, header, rows) {
  const line = (tag, cells) => element("tr", ...cells.map((cell) => element(tag, cell)));
  const body = element("tbody", ...rows.map((cells) => line("td", cells)));
  return element("table", element("caption", caption), element("thead", line("th", header)), body);
}

function asRows(columns) {
  const names = Object.keys(columns);
  return columns[names[0]].map((_, row) => Object.fromEntries(names.map((name) => [name, columns[name][row]])));
}

async function draw(figure, key) {
  const { template, members } = data.figures[figure.dataset.figure];
  const member = members.find(([own]) => own === key);
  figure.hidden = !member;
  if (!member) return;
  const datasets = Object.fromEntries(Object.entries(member[1]).map(([name, columns]) => [name, asRows(columns)]));
  const title = { ...template.title, text: template.title.text.split("{}").join(key) };
  figure.drawing?.finalize();
  figure.drawing = await vegaEmbed(figure.querySelector(".chart"), { ...structuredClone(template), title, datasets }, {
    renderer: datasets.rows.length > MOST_SVG_MARKS ? "canvas" : "svg",
    actions: { export: true, source: false, compiled: false, editor: false },
    downloadFileName: figure.dataset.figure,
    scaleFactor: 2,
  });
  figure.drawing.view.addEventListener("click", (_, item) => {
    if (diseases.has(item?.datum?.disease)) location.hash = addressOf(item.datum.disease);
  });
  figure.dataset.drawn = key;
}

// Figures are drawn as they come near the window, so a large report opens at once.
const nearby = new IntersectionObserver((entries) => {
  for (const { target: figure } of entries.filter((entry) => entry.isIntersecting)) {
    nearby.unobserve(figure);
    const choice = figure.querySelector("select");
    if (choice) {
      choice.append(...data.figures[figure.dataset.figure].members.map(([key]) => new Option(key, key)));
      choice.addEventListener("change", () => draw(figure, choice.value));
    }
    draw(figure, choice?.value ?? "");
  }
}, { rootMargin: "0px 0px 600px 0px" });
document.querySelectorAll("#atlas figure").forEach((figure) => nearby.observe(figure));

function showDisease(name) {
  const view = diseases.get(name);
  const heading = document.querySelector("#disease h1");
  heading.textContent = view ? view.label : "This atlas has no disease named " + name;
  byId("facts").textContent = view?.facts ?? "";
  byId("statuses").replaceChildren(view ? table("Status", ["Analysis", "Status", "Cases", "Why"], view.statuses) : "");
  const estimates = data.figures.hazard_ratios.members.find(([own]) => own === name);
  const lines = (estimates ? asRows(estimates[1].rows) : []).sort((a, b) => a.position - b.position)
    .map((row) => [row.term, row.sex, String(row.hr), `${row.low} to ${row.high}`]);
  byId("estimates").hidden = !estimates;
  byId("estimates").lastElementChild.replaceChildren(table("", ["Term", "Sex", "Hazard ratio", "95% interval"], lines));
  byId("neighbours").replaceChildren(...Object.entries(view?.lists ?? {}).map(([headings, rows]) => {
    const [caption, measure] = headings.split("|");
    const list = table(caption, ["Disease", measure], rows.map(([other, value]) => [linkTo(other), value]));
    return Object.assign(element("div", list), { className: "table" });
  }));
  document.querySelectorAll("#disease figure").forEach((figure) => draw(figure, name));
  scrollTo(0, 0);
  heading.focus({ preventScroll: true });
}

let left = null; // where the reader was in the atlas
function route(event) {
  const name = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("disease");
  const wasInAtlas = !byId("atlas").hidden;
  if (name !== null && wasInAtlas) {
    left = { hash: (event && new URL(event.oldURL).hash) || "#overview", y: scrollY };
    byId("back").href = left.hash;
  }
  byId("atlas").hidden = name !== null;
  byId("disease").hidden = name === null;
  byId("matches").hidden = true;
  if (name !== null) showDisease(name);
  else if (!wasInAtlas && (location.hash || "#overview") === left.hash) scrollTo(0, left.y);
  else if (!wasInAtlas) byId(location.hash.slice(1))?.scrollIntoView();
}
addEventListener("hashchange", route);
route();

const search = byId("search");
const plain = (text) => text.toLowerCase().replaceAll(".", "");
search.addEventListener("input", () => {
  const query = plain(search.value).trim();
  const words = query.split(/\s+/);
  const rank = (view) => (plain(view.name) === query ? 0 : plain(view.name).startsWith(query) ? 1 : 2);
  const text = (view) => plain(view.label + " " + (view.facts.match(/codes [^·]*/)?.[0].slice(6) ?? ""));
  const found = data.diseases.filter((view) => words.every((word) => text(view).includes(word)));
  const items = found.sort((a, b) => rank(a) - rank(b)).slice(0, MOST_MATCHES).map((view) => linkTo(view.name));
  byId("matches").replaceChildren(...(items.length ? items : [element("span", "No disease matches.")]).map((item) => element("li", item)));
  byId("matches").hidden = !query;
});
search.parentElement.addEventListener("keydown", (event) => {
  const stops = [search, ...byId("matches").querySelectorAll("a")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) stops[stops.indexOf(document.activeElement) + step]?.focus();
  else if (event.key === "Enter" && event.target === search) stops[1]?.click();
  else if (event.key === "Escape") byId("matches").hidden = true;
  else return;
  event.preventDefault();
});
addEventListener("click", (event) => (byId("matches").hidden ||= event.target !== search));
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.select();
    search.focus();
  }
});
