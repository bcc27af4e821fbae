// Draws a figure, with its caption, its numbers and its buttons.
const SCALE_ON_SCREEN = 1.3;

function linkOfRow(row) {
  for (const [field, kind] of Object.values(data.links)) {
    const address = addressOf(kind, row[field]);
    if (address) return address;
  }
}

// A mark leads where its row does, and an axis's label where the row with that name does.
function linkOfMark(node, rows) {
  const datum = node.__data__?.datum;
  if (!datum) return;
  if (!node.closest(".role-axis-label")) return linkOfRow(datum);
  for (const [name, [field, kind]] of Object.entries(data.links)) {
    const row = rows.find((each) => each[name] === datum.value);
    if (row) return addressOf(kind, row[field]);
  }
}

async function drawMember(chart, name, key) {
  const figure = data.figures[name];
  const [, , title, suffix] = figure.members.find(([own]) => own === key);
  const datasets = {};
  for (const [each, dataset] of Object.entries(figure.datasets)) datasets[each] = await rowsOf(dataset, figure.by, key);
  const rows = structuredClone(datasets.rows);
  if (figure.sortedBy) rows.sort((a, b) => a[figure.sortedBy] - b[figure.sortedBy]);
  const specification = { ...structuredClone(figure.template), title, datasets };
  const { view, finalize } = await vegaEmbed(chart, specification, { renderer: "svg", actions: false });
  const svg = chart.querySelector("svg");
  const width = Number(svg.getAttribute("width"));
  svg.style.width = `${width * SCALE_ON_SCREEN}px`;
  svg.style.setProperty("--drawn-width", `${width}px`);
  chart.role = "img";
  chart.ariaLabel = title.text.join(" ");
  return { view, finalize, rows, stem: name + suffix };
}

function memberPicker(name, key, show) {
  const { members, keyword } = data.figures[name];
  const select = element("select", {}, ...members.map(([own, text]) => new Option(text, own, false, own === key)));
  select.addEventListener("change", () => {
    remember(name, select.value);
    show(select.value);
  });
  return element("div", { className: "controls" }, element("label", {}, `Choose a ${keyword} `, select));
}

async function drawFigure(place, choices) {
  const name = place.dataset.figure;
  const figure = data.figures[name];
  const chart = element("div", { className: "chart" });
  const numbers = element("details", { open: "open" in place.dataset }, element("summary", {}, "Numbers and links"));
  let drawn = null;
  let queue = Promise.resolve(); // one drawing at a time, however fast the reader chooses

  function fillNumbers() {
    if (numbers.open && drawn) numbers.replaceChildren(numbers.firstChild, numbersTable(figure, drawn.rows));
  }

  function show(key) {
    return (queue = queue.then(async () => {
      const height = chart.offsetHeight;
      chart.style.minHeight = `${height}px`; // or the page would jump while it is empty
      drawn?.finalize();
      drawn = await drawMember(chart, name, key);
      chart.style.minHeight = "";
      fillNumbers();
      place.dataset.drawn = key;
    }));
  }

  numbers.addEventListener("toggle", fillNumbers);
  chart.addEventListener("pointerover", ({ target }) => drawn && linkOfMark(target, drawn.rows) && target.classList.add("link"));
  chart.addEventListener("click", ({ target }) => {
    const address = drawn && !chart.wasDragged && linkOfMark(target, drawn.rows);
    if (address) location.hash = address;
  });
  place.release = () => drawn?.finalize();
  place.classList.toggle("narrow", figure.isNarrow);
  place.replaceChildren(chart, element("figcaption", {}, figure.caption), savingButtons(figure, () => drawn), numbers);

  const keys = figure.members.map(([own]) => own);
  const key = [place.dataset.member, choices.get(name), place.dataset.first, keys[0]].find((each) => keys.includes(each));
  if (figure.by && !("member" in place.dataset)) place.prepend(memberPicker(name, key, show));
  await show(key);
  if (figure.canZoom) place.prepend(zoomControls(chart, drawn, choices));
}
