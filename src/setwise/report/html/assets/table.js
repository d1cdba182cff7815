// A table to search and sort. Only one page of it is in the document, whatever its length.

const READING_ORDER = new Intl.Collator("en", { numeric: true });
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

function sortedRows({ style, values }, sign) {
  const compare = style === "text" ? READING_ORDER.compare : (a, b) => a - b;
  return range(values.length).sort((first, second) => {
    const [a, b] = [values[first], values[second]];
    return isMissing(a) || isMissing(b) ? isMissing(a) - isMissing(b) : sign * compare(a, b);
  });
}

// `open`, if given, is called with the row that the reader chooses.
function tableOf({ noun, columns }, heading, pageSize, open) {
  const total = columns[0].values.length;
  const texts = columns.filter((column) => column.style === "text");
  let order = range(total);
  let found = order;
  let start = 0;
  let searchable;

  function filter() {
    searchable ??= range(total).map((row) => folded(texts.map((c) => c.values[row]).join(" ")));
    const words = folded(search.value).split(/\s+/);
    found = order.filter((row) => words.every((word) => searchable[row].includes(word)));
    showFrom(0);
  }

  function sortBy(place) {
    const isDescending = headers[place].getAttribute("aria-sort") === "ascending";
    for (const header of headers) header.removeAttribute("aria-sort");
    headers[place].setAttribute("aria-sort", isDescending ? "descending" : "ascending");
    order = sortedRows(columns[place], isDescending ? -1 : 1);
    filter();
  }

  function line(row) {
    const cells = columns.map((column, place) => {
      const text = cellText(column, row);
      return element("td", { class: column.style }, open && !place ? button(text, null) : text);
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

  const prompt = `Search ${noun}s`;
  const search = element("input", { type: "search", placeholder: prompt, "aria-label": prompt, oninput: filter });
  const headers = columns.map(({ label, style, hint = "", least_width: width = 0 }, place) => {
    const attributes = { class: style, scope: "col", title: hint, style: { minWidth: `${width}px` } };
    return element("th", attributes, button(label, () => sortBy(place)));
  });
  const body = element("tbody", {});
  const status = element("span", { class: "quiet", role: "status" });
  const previous = button("Previous", () => showFrom(start - pageSize));
  const next = button("Next", () => showFrom(start + pageSize));
  showFrom(0);
  const table = element("table", {}, element("thead", {}, element("tr", {}, headers)), body);
  return [
    element("div", { class: "bar" }, heading, search),
    element("div", { class: "scroller" }, table),
    element("div", { class: "bar" }, status, previous, next),
  ];
}
