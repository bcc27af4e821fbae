// The report's data. Its text enters the page only through textContent and append, so it is never read as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const button = (text, onclick, more = {}) => element("button", { type: "button", onclick, ...more }, text);

// An address is #view, or #kind=key for a page. After & come the choices made in it.
function parsed(address) {
  const [first, ...choices] = new URLSearchParams(address.slice(1).replaceAll("+", "%2B"));
  const [kind, key] = first ?? ["overview", ""];
  return { kind, key, name: JSON.stringify([kind, key]), choices: new Map(choices) };
}

const sources = new Map(
  [...document.querySelectorAll("script[data-address]")].map((source) => [parsed(source.dataset.address).name, source]),
);
const addressOf = (kind, key) => sources.get(JSON.stringify([kind, key]))?.dataset.address;

// Each row's place among a column's distinct values.
function placesOf(column) {
  return (column.unpacked ??= (async () => {
    const bytes = Uint8Array.from(atob(column.places), (character) => character.charCodeAt(0));
    const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"));
    const Places = { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array }[column.width];
    return new Places(await new Response(stream).arrayBuffer());
  })());
}

// The rows of a dataset, or those that have `key` in the column `by`.
async function rowsOf(dataset, by, key) {
  const names = Object.keys(dataset);
  const columns = names.map((name) => data.columns[dataset[name]]);
  const places = await Promise.all(columns.map(placesOf));
  const keyColumn = names.indexOf(by);
  const wanted = columns[keyColumn]?.values.findIndex((value) => String(value) === key);
  const rows = [];
  for (let row = 0; row < places[0].length; row++) {
    if (keyColumn >= 0 && places[keyColumn][row] !== wanted) continue;
    const cells = names.map((name, column) => [name, columns[column].values[places[column][row]]]);
    rows.push(Object.fromEntries(cells.filter(([name]) => name !== by)));
  }
  return rows;
}
