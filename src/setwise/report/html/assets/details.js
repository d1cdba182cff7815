// What opens for one row of the table.

const DETAIL_ROWS = 8;
const panels = (...parts) => element("div", { class: "panels" }, ...parts);

function listPanel(title, noun, columns) {
  return element("figure", {}, tableOf({ noun, columns }, element("h3", {}, title), DETAIL_ROWS));
}

// A comparison's genes: those that rise and those that fall, each by the size of the change.
function changePanels(own, genes, columns) {
  function panel(title, kept) {
    const cut = [{ label: "Gene", style: "text", values: genes }, ...columns].map((column) => {
      return { ...column, menu: "", neutral: null, values: kept.map((gene) => column.values[gene]) };
    });
    return listPanel(`${title} (${STYLES.count(kept.length)})`, "gene", cut);
  }
  const [{ values, neutral }] = columns;
  const order = sortedRows({ values: own.map((gene) => values[gene]) }, -1).map((place) => own[place]);
  if (neutral === null) return [panel("Genes", order)];
  const [up, down] = [order.filter((gene) => values[gene] > 0), order.filter((gene) => values[gene] < 0).reverse()];
  const rest = order.filter((gene) => !values[gene]);
  return [panel("Genes up", up), panel("Genes down", down), rest.length ? panel("Genes without a change", rest) : null];
}

function genePanel({ genes, members, offsets, differences, gene_columns }, row) {
  const own = members.slice(offsets[row], offsets[row + 1]);
  const title = `Genes (${STYLES.count(own.length)})`;
  if (gene_columns.length) return changePanels(own, genes, gene_columns);
  if (!differences) {
    const names = own.map((gene) => genes[gene]).sort(READING_ORDER.compare);
    return element("figure", {}, element("h3", {}, title), element("p", { class: "genes" }, names.join(", ")));
  }
  own.sort((a, b) => Math.abs(differences[b]) - Math.abs(differences[a]));
  const total = own.reduce((sum, gene) => sum + differences[gene] ** 2, 0);
  return listPanel(title, "gene", [
    { label: "Gene", style: "text", values: own.map((gene) => genes[gene]) },
    {
      label: "Difference",
      style: "number",
      hint: "The test class minus the reference, in standard deviations",
      values: own.map((gene) => differences[gene]),
    },
    {
      label: "Share of the axis",
      style: "percent",
      values: own.map((gene) => (total ? differences[gene] ** 2 / total : null)),
    },
  ]);
}

// A sample far off the axis still falls somewhere on it, so such samples get a band of their own.
function withMarked({ levels, colors, codes }, { flags, label }) {
  const own = codes.map((code, sample) => (flags[sample] ? levels.length : code));
  return { levels: [...levels, label], colors: [...colors, INK], codes: own };
}

function setDetails(view, row) {
  const { details, samples, grouping } = view;
  const [held, { noun }] = [details.offsets.length - 1, samples];
  if (row >= held) {
    return [remark(`To stay small, this page holds the ${noun}s and genes of the top ${STYLES.count(held)} sets only.`)];
  }
  const layers = Object.entries(details.layers).map(([label, rows]) => ({ label, style: "number", values: rows[row] }));
  const groups = grouping ?? { levels: [`all ${noun}s`], colors: ["#0072B2"], codes: samples.ids.map(() => 0) };
  const levels = groups.codes.map((code) => groups.levels[code]);
  const order = range(levels.length).sort((a, b) => groups.codes[a] - groups.codes[b]);
  const marks = details.marks && { flags: details.marks[row], label: details.mark_label };
  const columns = [
    { label: capitalized(noun), style: "text", values: samples.ids },
    ...(grouping ? [{ label: grouping.name, style: "text", menu: "levels", values: levels }] : []),
    ...layers,
    ...(marks?.flags.includes(1) ? [{ label: "Remark", style: "text", values: marks.flags.map((flag) => (flag ? marks.label : "")) }] : []),
  ].map((column) => ({ ...column, values: order.map((sample) => column.values[sample]) }));
  const strips = layers.slice(0, 2).map(({ label, values }) => stripsOf(label, values, samples, marks ? withMarked(groups, marks) : groups));
  const chooser = groupingChooser(view, () => {
    showFigures(view);
    openRow(view, row);
    document.querySelector("dialog select").focus();
  });
  return [
    chooser,
    panels(strips, samples.embedding ? scoreMap(layers[0].label, layers[0].values, samples) : null),
    panels(genePanel(details, row)),
    panels(listPanel(`${capitalized(noun)}s`, noun, columns)),
  ];
}

// Without `full`, the longest bar fills the width.
function barsOf(figure, full = largestSize(figure.values)) {
  const cells = figure.values.flatMap((value, place) => [
    element("span", {}, figure.labels[place]),
    element("i", { class: value < 0 ? "against" : "", style: { width: `${(100 * Math.abs(value)) / full}%` } }),
    element("span", {}, cellText(figure, place)),
  ]);
  return figureOf(figure, element("div", { class: "bars" }, cells));
}

function callDetails({ details: { classes, probabilities, reasons } }, row) {
  if (probabilities[row][0] === null) return [];
  const chances = { title: "Probabilities", caption: "", style: "percent", labels: classes, values: probabilities[row] };
  if (!reasons) return [panels(barsOf(chances, 1))];
  const absent = { title: "What decided the call", caption: "This page explains the least confident calls only." };
  return [panels(barsOf(chances, 1), reasons[row] ? barsOf(reasons[row]) : figureOf(absent))];
}

function openRow(view, row) {
  const dialog = document.querySelector("dialog");
  const title = element("h2", { id: "opened" }, view.table.columns[0].values[row]);
  const pairs = facts(view.table, row).map(([label, text]) =>
    element("div", {}, element("dt", {}, label), element("dd", {}, text)),
  );
  const heading = element("div", { class: "bar" }, title, button("Close", () => dialog.close()));
  const parts = { set: setDetails, call: callDetails }[view.details.kind](view, row);
  dialog.replaceChildren(element("div", {}, heading, element("dl", {}, pairs), parts));
  dialog.onclick = (event) => {
    if (event.target === dialog) dialog.close();
  };
  if (!dialog.open) dialog.showModal();
}
