// Finding, zooming and panning in a figure that has the parameters for it.
const MOST_ZOOM = 8;
let nLists = 0;

function zoomControls(chart, { view, rows }, choices) {
  const [width, height] = [view.width(), view.height()];
  const now = () => ["zoom", "middle_x", "middle_y"].map((name) => view.signal(name));

  function look(wantedZoom, x, y) {
    const zoom = Math.min(Math.max(wantedZoom, 1), MOST_ZOOM);
    const within = (middle, side) => Math.min(Math.max(middle, side / 2 / zoom), side - side / 2 / zoom);
    chart.classList.toggle("is-zoomed", zoom > 1);
    return view.signal("zoom", zoom).signal("middle_x", within(x, width)).signal("middle_y", within(y, height)).runAsync();
  }

  const rowsFound = (key) => rows.filter((row) => row.disease === key || row.cluster_page === key);
  const middleOf = (found) => ["x", "y"].map((axis) => found.reduce((sum, row) => sum + row[axis], 0) / found.length);

  async function find(key) {
    const found = rowsFound(key);
    view.signal("found", key);
    await look(now()[0], ...(found.length ? middleOf(found) : now().slice(1)));
    const ring = [...chart.querySelectorAll("path")].findLast((mark) => found[0] && mark.__data__?.datum?.disease === found[0].disease);
    ring?.scrollIntoView({ block: "nearest" });
  }

  function zoomBy(factor) {
    const found = rowsFound(view.signal("found"));
    const [zoom, ...middle] = now();
    const [x, y] = middleOf(found);
    const isInView = Math.abs(x - middle[0]) * zoom < width / 2 && Math.abs(y - middle[1]) * zoom < height / 2;
    return look(zoom * factor, ...(isInView ? [x, y] : middle));
  }

  // From the pointer's place on the screen to the figure's own pixels.
  const frame = () => chart.querySelector("svg > g").getScreenCTM().inverse();
  const placeOf = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(frame());

  chart.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey && !event.shiftKey) return;
    event.preventDefault();
    const [zoom, x, y] = now();
    const next = Math.min(Math.max(zoom * ((event.deltaY || event.deltaX) < 0 ? 1.25 : 0.8), 1), MOST_ZOOM);
    const [pointer, shift] = [placeOf(event), 1 / zoom - 1 / next];
    look(next, x + (pointer.x - width / 2) * shift, y + (pointer.y - height / 2) * shift);
  }, { passive: false });

  let held = null;
  chart.addEventListener("pointerdown", (event) => {
    held = { at: placeOf(event), view: now() };
    chart.wasDragged = false;
  });
  chart.addEventListener("pointermove", (event) => {
    if (!held || !event.buttons || held.view[0] === 1) return;
    const [[zoom, x, y], at] = [held.view, placeOf(event)];
    chart.wasDragged ||= Math.hypot(at.x - held.at.x, at.y - held.at.y) > 4;
    if (chart.wasDragged) look(zoom, x - (at.x - held.at.x) / zoom, y - (at.y - held.at.y) / zoom);
  });
  chart.tabIndex = 0;
  chart.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    const [zoom, x, y] = now();
    if (!step || zoom === 1 || event.altKey) return;
    event.preventDefault();
    look(zoom, x + (step[0] * 80) / zoom, y + (step[1] * 80) / zoom);
  });

  const list = element("datalist", { id: `list-${++nLists}` }, ...rows.map((row) => new Option(row.label)));
  const answer = element("span", { role: "status" });
  const input = element("input", { type: "search", placeholder: "Name or code" });
  input.setAttribute("list", list.id);
  input.addEventListener("input", () => {
    const mapped = new Set(rows.map((row) => addressOf("disease", row.disease)));
    const best = matchesOf(input.value).find((page) => mapped.has(page.address));
    const key = best ? parsed(best.address).key : "";
    answer.textContent = input.value && !best ? "Not on the map." : "";
    remember("find", key);
    find(key);
  });
  const asked = choices.get("find") ?? "";
  input.value = rows.find((row) => row.disease === asked)?.label ?? "";
  if (asked) find(asked);

  return element(
    "div", { className: "controls" },
    element("label", {}, "Find ", input), list,
    button("+", () => zoomBy(2), { ariaLabel: "Zoom in", title: "Zoom in, or hold Ctrl and scroll. Then drag to move." }),
    button("\u2212", () => zoomBy(0.5), { ariaLabel: "Zoom out", title: "Zoom out" }),
    button("Reset", () => {
      input.value = answer.textContent = "";
      remember("find", "");
      view.signal("found", "");
      look(1, 0, 0);
    }),
    answer,
  );
}
