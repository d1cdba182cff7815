// A table to filter, sort and export. Only one page of it is in the document, whatever its length.

// A table with more columns is printed as a paragraph for each row.
const MOST_PRINTED_COLUMNS = 8;

function sortedRows({ style, values }, sign) {
  const compare = style === "text" ? READING_ORDER.compare : (a, b) => a - b;
  return range(values.length).sort((first, second) => {
    const [a, b] = [values[first], values[second]];
    return isMissing(a) || isMissing(b) ? isMissing(a) - isMissing(b) : sign * compare(a, b);
  });
}

function glossary(columns) {
  const entries = columns.filter(({ hint }) => hint).map(({ label, hint }) => element("li", {}, element("b", {}, label), `: ${hint}`));
  const summary = element("summary", {}, "What the columns mean");
  return entries.length ? element("details", { class: "quiet glossary" }, summary, element("ul", {}, entries)) : null;
}

// `open` is called with the row that the reader chooses, and `onchange` with the rows that match
// and the words for that choice.
function tableOf({ noun, columns }, heading, pageSize, { open, onchange, rowsWithGene } = {}) {
  const total = columns[0].values.length;
  let order = range(total);
  let found = order;
  let start = 0;
  let sorting = [];

  function filter() {
    const { tests, words } = filters.chosen();
    found = order.filter((row) => tests.every((test) => test(row)));
    const choice = [...words, ...sorting].join("; ");
    printed.textContent = choice;
    told.textContent = "";
    showFrom(0);
    onchange?.(found, choice);
  }

  async function copy() {
    told.textContent = "The browser refused to copy";
    await navigator.clipboard.writeText(tabbed(gridOf(columns, found)));
    told.textContent = `Copied ${STYLES.count(found.length)} of ${STYLES.count(total)}`;
  }

  function sortBy(place) {
    const isDescending = headers[place].getAttribute("aria-sort") === "ascending";
    for (const header of headers) header.removeAttribute("aria-sort");
    headers[place].setAttribute("aria-sort", isDescending ? "descending" : "ascending");
    order = sortedRows(columns[place], isDescending ? -1 : 1);
    sorting = [`by ${columns[place].label}, ${isDescending ? "descending" : "ascending"}`];
    filter();
  }

  function line(row) {
    const cells = columns.map((column, place) => {
      const text = cellText(column, row);
      return element("td", { class: column.style, "data-label": column.label }, open && !place ? button(text, null) : text);
    });
    return element("tr", { onclick: open ? () => open(row) : null }, cells);
  }

  function showFrom(first) {
    if (first < 0 || (first > 0 && first >= found.length)) return;
    start = first;
    const end = Math.min(start + pageSize, found.length);
    body.replaceChildren(...found.slice(start, end).map(line));
    const [from, to, of] = [start + 1, end, found.length].map(STYLES.count);
    status.textContent = found.length ? `${from}–${to} of ${of}` : `No ${noun} to show`;
    // A disabled button would drop the keyboard's focus.
    previous.setAttribute("aria-disabled", start === 0);
    next.setAttribute("aria-disabled", end === found.length);
    previous.hidden = next.hidden = total <= pageSize;
  }

  const filters = filtersOf({ noun, columns }, filter, rowsWithGene);
  const printed = element("p", { class: "quiet printed" });
  const told = element("span", { class: "quiet", "aria-live": "polite" });
  const save = () => download(heading.textContent, "xlsx", workbook(gridOf(columns, found)));
  const headers = columns.map(({ label, style, hint = "", least_width: width = 0 }, place) => {
    const attributes = { class: style, scope: "col", title: hint, style: { minWidth: `${width}px` } };
    return element("th", attributes, button(label, () => sortBy(place)));
  });
  const body = element("tbody", {});
  const status = element("span", { class: "quiet", role: "status" });
  const previous = button("Previous", () => showFrom(start - pageSize));
  const next = button("Next", () => showFrom(start + pageSize));
  showFrom(0);
  const shape = columns.length > MOST_PRINTED_COLUMNS ? "broad" : columns.length > 3 ? "middling" : "";
  const table = element("table", { class: shape }, element("thead", {}, element("tr", {}, headers)), body);
  return [
    element("div", { class: "bar" }, heading, filters.search),
    element("div", { class: "filters" }, filters.menus),
    printed,
    element("div", { class: "scroller" }, table),
    element("div", { class: "bar" }, status, told, button("Copy rows", copy), button("Save rows", save), previous, next),
    glossary(columns),
  ].filter(Boolean);
}
