// Putting one view on the page, and changing to another.

const TABLE_ROWS = 20;
const VIEWS = JSON.parse(document.getElementById("data").textContent);
const CHOICES = document.querySelectorAll("#choices button");

function groupingChooser(groupings, noun, choose) {
  if (groupings.length < 2) return null;
  const options = groupings.map(({ name }) => element("option", {}, name));
  const onchange = (event) => choose(groupings[event.target.selectedIndex]);
  return element("label", {}, `Group ${noun}s by `, element("select", { onchange }, options));
}

function showFigures(view) {
  const holder = panels();
  function drawBy(grouping) {
    view.grouping = grouping ?? null;
    holder.replaceChildren(...view.figures.map((one) => ({ heatmap: heatmapOf, plot: plotOf })[one.kind](one, view)));
  }
  const groupings = view.samples?.groupings ?? [];
  drawBy(groupings[0]);
  const hint = element("span", { class: "quiet" }, "Point at a figure for its values.");
  const chooser = groupingChooser(groupings, view.samples?.noun, drawBy);
  const heading = element("div", { class: "bar" }, element("h2", {}, "Figures"), hint, chooser);
  document.getElementById("figures").replaceChildren(...(view.figures.length ? [heading, holder] : []));
}

function showTable({ table, open }) {
  const title = element("h2", {}, `${capitalized(table.noun)}s`);
  const [heading, ...rest] = tableOf(table, title, TABLE_ROWS, open);
  const parts = table.columns[0].values.length ? [heading, remark(table.caption), ...rest] : [];
  document.getElementById("table").replaceChildren(...parts);
}

function showView(number) {
  const view = VIEWS[number];
  view.open = (row) => openRow(view, row);
  for (const part of document.querySelectorAll("[data-view]")) part.hidden = Number(part.dataset.view) !== number;
  CHOICES.forEach((choice, place) => choice.setAttribute("aria-pressed", place === number));
  showFigures(view);
  showTable(view);
}

CHOICES.forEach((choice, number) => (choice.onclick = () => showView(number)));
showView(0);
