// Which rows of a table match the reader's search and menus.

const SIGNIFICANCE = 0.05;
const READING_ORDER = new Intl.Collator("en", { numeric: true });
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

// Gives a function from a query to a test of rows. A word that some row holds whole must match
// whole, which keeps PAD-I apart from PAD-II, and IL6 from IL6R. `rowsWithGene(word)` adds rows.
function searcher(columns, rowsWithGene) {
  const texts = columns.filter((column) => column.style === "text");
  let lines;
  function testOf(word) {
    lines ??= columns[0].values.map((_, row) => folded(texts.map((column) => column.values[row]).join(" ")));
    const literal = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    const [whole, members] = [new RegExp(`(^|[^a-z0-9])${literal}($|[^a-z0-9])`), rowsWithGene(word)];
    const hasWhole = (row) => members.has(row) || whole.test(lines[row]);
    return lines.some((_, row) => hasWhole(row)) ? hasWhole : (row) => lines[row].includes(word);
  }
  return (query) => folded(query).split(/\s+/).filter(Boolean).map(testOf);
}

function geneFinder({ genes, members, offsets }) {
  let names;
  return (word) => {
    names ??= genes.map(folded);
    const has = (row) => members.slice(offsets[row], offsets[row + 1]).some((gene) => names[gene] === word);
    return new Set(names.includes(word) ? range(offsets.length - 1).filter(has) : []);
  };
}

// Each menu is a label and its choices, and each choice a text and a test of a row.
function menusOf(columns) {
  const having = (menu) => columns.filter((column) => column.menu === menu);
  const known = (values, test) => (row) => values[row] !== null && test(values[row]);
  const significant = having("significance").map(({ label, values }) => [
    `${label} ≤ ${SIGNIFICANCE}`,
    known(values, (p) => p <= SIGNIFICANCE),
  ]);
  const directions = columns.filter((column) => Number.isFinite(column.neutral)).map(({ label, values, neutral }) => [
    "Direction",
    [
      [`${label} above ${neutral}`, known(values, (value) => value > neutral)],
      [`${label} below ${neutral}`, known(values, (value) => value < neutral)],
    ],
  ]);
  const levels = having("levels").map(({ label, values }) => [
    label,
    [...new Set(values)].filter(Boolean).sort(READING_ORDER.compare).map((level) => [level, (row) => values[row] === level]),
  ]);
  return [["Significance", significant], ...directions, ...levels].filter(([, choices]) => choices.length);
}

// Gives the controls, and `chosen()`: the tests that a row must pass, and the same in words.
function filtersOf({ noun, columns }, onchange, rowsWithGene) {
  const prompt = `Search ${noun}s${rowsWithGene ? " or genes" : ""}`;
  const attributes = { type: "search", autocomplete: "off", placeholder: prompt, "aria-label": prompt };
  const search = element("input", { ...attributes, oninput: onchange });
  const testsOf = searcher(columns, rowsWithGene ?? (() => new Set()));
  const menus = menusOf(columns).map(([label, choices]) => {
    return { label, choices, select: menuOf(label, ["all", ...choices.map(([text]) => text)], 0, onchange) };
  });
  function chosen() {
    const query = search.value.trim();
    const [tests, words] = [testsOf(query), query ? [`“${query}”`] : []];
    for (const { label, choices, select } of menus.filter((menu) => menu.select.selectedIndex)) {
      const [text, test] = choices[select.selectedIndex - 1];
      tests.push(test);
      words.push(`${label}: ${text}`);
    }
    return { tests, words };
  }
  return { search, menus: menus.map(({ label, select }) => element("label", {}, `${label} `, select)), chosen };
}
