// Putting one view on the page, and changing to another.

const TABLE_ROWS = 20;
// What A4 and Letter both leave between their margins.
const PRINTED_WIDTH = 690;
const VIEWS = JSON.parse(document.getElementById("data").textContent);
const CHOICES = document.querySelectorAll("#choices button");

function groupingChooser(view, onchange) {
  const { groupings = [], noun } = view.samples ?? {};
  if (groupings.length < 2) return null;
  const label = `Group ${noun}s by`;
  const select = menuOf(label, groupings.map(({ name }) => name), groupings.indexOf(view.grouping), () => {
    view.grouping = groupings[select.selectedIndex];
    onchange();
  });
  return element("label", {}, `${label} `, select);
}

function showFigures(view) {
  const holder = panels();
  function draw() {
    const figures = view.figures.map((one) => ({ heatmap: heatmapOf, plot: plotOf })[one.kind](one, view));
    if (view.samples?.embedding && view.grouping) figures.push(groupMap(view.samples, view.grouping));
    holder.replaceChildren(...figures);
    redrawAll(holder);
  }
  const follows = view.figures.some((one) => one.row_links ?? one.column_links ?? one.series?.some(({ links }) => links));
  const hint = element("span", { class: "quiet hint" }, "Point at a figure for its values.", follows ? " It follows the table's filters." : null);
  const heading = element("div", { class: "bar" }, element("h2", {}, "Figures"), hint, groupingChooser(view, draw));
  document.getElementById("figures").replaceChildren(...(view.figures.length ? [heading, holder] : []));
  draw();
}

function showTable(view) {
  const { table, open, details } = view;
  const section = document.getElementById("table");
  function onchange(found, choice) {
    // The figures above change their height, and the table must stay under the reader's hand.
    const before = section.getBoundingClientRect().top;
    showFigures(Object.assign(view, { found, choice }));
    scrollBy(0, section.getBoundingClientRect().top - before);
  }
  const title = element("h2", {}, `${capitalized(table.noun)}s`);
  const rowsWithGene = details?.genes && geneFinder(details);
  const [heading, ...rest] = tableOf(table, title, TABLE_ROWS, { open, onchange, rowsWithGene });
  section.replaceChildren(...(table.columns[0].values.length ? [heading, remark(table.caption), ...rest] : []));
}

function showView(number) {
  const view = VIEWS[number];
  const open = view.details && ((row) => openRow(view, row));
  Object.assign(view, { open, choice: "", grouping: view.samples?.groupings[0] ?? null });
  for (const part of document.querySelectorAll("[data-view]")) part.hidden = Number(part.dataset.view) !== number;
  CHOICES.forEach((choice, place) => choice.setAttribute("aria-pressed", place === number));
  showFigures(view);
  showTable(view);
}

let unfolded = [];
addEventListener("beforeprint", () => {
  isPrinting = true;
  unfolded = [...unfolded, ...document.querySelectorAll("details:not([open]):not(:has(.names))")];
  for (const part of unfolded) part.open = true;
  redrawAll(document, PRINTED_WIDTH, SAVED_SCALE);
});
addEventListener("afterprint", () => {
  isPrinting = false;
  for (const part of unfolded.splice(0)) part.open = false;
  redrawAll(document);
});

CHOICES.forEach((choice, number) => (choice.onclick = () => showView(number)));
showView(0);
