// Finds pages by code, by any start of their words, or by a common name.
const MOST_MATCHES = 12;
const KINDS = ["disease", "exposure", "cluster"];

// British and American spellings, accents, punctuation and plurals all come to the same.
function wordsOf(text) {
  const bare = text.normalize("NFD").toLowerCase().replace(/\p{M}|['’]/gu, "");
  const plain = bare.replace(/[ao]e/g, "e").replaceAll("our", "or").replace(/(?<=\p{L}{3})s\b/gu, "");
  return plain.replace(/\btype ii\b/, "type 2").replace(/\btype i\b/, "type 1").match(/[\p{L}\p{N}]+/gu) ?? [];
}
const asCode = (text) => text.toUpperCase().replace(/[.\s]/g, "");

let index = null;
function indexOfPages() {
  return (index ??= data.pages.map(([address, kind, title, about, otherNames, codes, nPeople]) => ({
    address, kind, title, about, nPeople,
    key: asCode(parsed(address).key),
    codes: codes.map(asCode),
    words: wordsOf([title, ...otherNames].join(" ")),
    phrases: [title, ...otherNames].map((name) => wordsOf(name).join("")),
  })));
}

// Lower is better, and Infinity is no match.
function rankOf(page, query, code, words) {
  if (page.title === query || (code && page.key === code)) return 0;
  if (/^[A-Z]?\d/.test(code)) {
    if (page.codes.some((own) => code.startsWith(own) && /^[A-Z]?\d[\dA-Z]{0,5}$/.test(code))) return 1;
    if (page.codes.some((own) => own.startsWith(code))) return 2;
  }
  if (!words.length) return page.title.includes(query) ? 3 : Infinity;
  if (page.phrases.includes(words.join(""))) return 3;
  if (words.every((word) => page.words.includes(word))) return 4;
  if (words.every((word) => page.words.some((own) => own.startsWith(word)))) return 5;
  return words.every((word) => word.length > 3 && page.words.some((own) => own.includes(word))) ? 6 : Infinity;
}

function matchesOf(text) {
  const query = text.trim();
  if (!query) return [];
  const [code, words] = [asCode(query), wordsOf(query)];
  const ranked = indexOfPages().map((page) => [rankOf(page, query, code, words), page]).filter(([rank]) => rank < Infinity);
  // A cluster is named after exposures, so it comes after whatever else matches.
  const order = ([rank, page]) => (page.kind === "cluster") * 100 + rank * 10 + KINDS.indexOf(page.kind);
  const likelier = ([rank, a], [, b]) => (rank > 2 ? b.nPeople - a.nPeople || a.title.length - b.title.length : 0);
  return ranked.sort((a, b) => order(a) - order(b) || likelier(a, b)).map(([, page]) => page);
}

function pageWithCode(kind, key) {
  return matchesOf(key).find((page) => page.kind === kind && rankOf(page, key, asCode(key), wordsOf(key)) < 2);
}

const search = byId("search");
let highlighted = 0;

function showMatches(isShown) {
  byId("results").hidden = !isShown;
  search.ariaExpanded = isShown;
  if (!isShown) search.removeAttribute("aria-activedescendant");
}

function highlight(place) {
  const options = [...byId("matches").children];
  highlighted = Math.min(Math.max(place, 0), options.length - 1);
  options.forEach((option, own) => (option.ariaSelected = own === highlighted));
  if (options.length) search.setAttribute("aria-activedescendant", options[highlighted].id);
}

function listMatches() {
  const found = matchesOf(search.value);
  const options = found.slice(0, MOST_MATCHES).map((page, place) => {
    const open = () => {
      showMatches(false);
      location.hash = page.address;
    };
    return element("li", { id: `match-${place}`, role: "option", onclick: open }, page.title, element("small", {}, page.about));
  });
  byId("matches").replaceChildren(...options);
  byId("matches").hidden = !options.length;
  const more = found.length > MOST_MATCHES ? `The first ${MOST_MATCHES} of ${found.length.toLocaleString("en")}. Type more to narrow them.` : "";
  byId("n-matches").textContent = found.length ? more || `${found.length} found.` : "Nothing matches.";
  search.removeAttribute("aria-activedescendant");
  showMatches(Boolean(search.value.trim()));
  highlight(0);
}

search.addEventListener("input", listMatches);
search.addEventListener("focus", listMatches);
search.addEventListener("blur", () => showMatches(false));
byId("results").addEventListener("mousedown", (event) => event.preventDefault()); // so that a click comes before the blur
search.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) highlight(highlighted + step);
  else if (event.key === "Enter") byId("matches").children[highlighted]?.click();
  else if (event.key === "Escape") showMatches(false);
  else return;
  event.preventDefault();
});
addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, select")) {
    event.preventDefault();
    search.focus();
    search.select();
  }
});
