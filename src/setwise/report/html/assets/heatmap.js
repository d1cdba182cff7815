// Heatmaps: scores, alpha, probabilities and confusion.

const SHADES = 128;
const STRIP = 18;
const LEAST_LABELLED = 13;
const CROWD = 150;
const NARROW = 520;
const HEATMAP_ROWS = 30;

// Gives a function from a value to its colour.
function shading({ colors, ticks }) {
  const stops = colors.map((hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16)));
  const shades = range(SHADES + 1).map((shade) => {
    const along = (shade / SHADES) * (stops.length - 1);
    const below = Math.min(Math.floor(along), stops.length - 2);
    const mixed = stops[below].map((part, at) => part + (stops[below + 1][at] - part) * (along - below));
    return `rgb(${mixed.map(Math.round)})`;
  });
  return (value) => (value === null ? MISSING : shades[Math.round(SHADES * shareOf(value, ticks))]);
}

const shareOf = (value, ticks) => clamp((value - ticks[0][0]) / (ticks.at(-1)[0] - ticks[0][0]), 0, 1);

function scaleLegend({ scale: { label, colors, ticks }, values, marks, mark_label }) {
  const labels = ticks.map(([value, text]) =>
    element("span", { style: { left: `${100 * shareOf(value, ticks)}%` } }, text),
  );
  const ramp = element("div", { class: "ramp", "data-colors": colors, style: { background: `linear-gradient(to right, ${colors})` } }, labels);
  const mark = marks?.some((row) => row.includes(1)) ? `● ${mark_label}` : null;
  const gaps = values.some((row) => row.includes(null)) ? legend("", ["no value"], [MISSING]) : null;
  return element("div", { class: "legend" }, element("b", {}, label), ramp, mark, gaps);
}

// The heatmap of the table's first matching sets, from the scores that the page holds.
function ofFoundRows(figure, { table, details, found, choice }) {
  const [layer] = Object.values(details.layers);
  const rows = found.filter((row) => row < layer.length).slice(0, HEATMAP_ROWS);
  const shifted = (row) => (value) => (value === null ? null : (value - (figure.centers?.[row] ?? 0)) / (figure.spreads?.[row] ?? 1));
  const source =
    figure.notes &&
    (table.columns.find(({ label }) => label === figure.notes.label) ?? table.columns.find(({ menu }) => menu === "significance"));
  const lack = found.some((row) => row >= layer.length) ? ` The page holds the scores of the top ${STYLES.count(layer.length)} sets only.` : "";
  const isTested = table.columns.some(({ menu }) => menu === "significance");
  const caution = isTested ? " Even on noise, sets chosen by a test would seem to differ." : "";
  return {
    ...figure,
    caption: `${rows.length} of the ${STYLES.count(found.length)} sets that match the table (${choice}), in its order.${lack}${caution}`,
    values: rows.map((row) => layer[row].map(shifted(row))),
    row_labels: rows.map((row) => table.columns[0].values[row]),
    row_links: rows,
    notes: source && { ...source, values: rows.map((row) => source.values[row]) },
    marks: details.marks && rows.map((row) => details.marks[row]),
  };
}

function heatmapOf(given, view) {
  const { samples, grouping, open, choice } = view;
  const isOfSets = given.row_links && !given.column_labels && view.details?.layers;
  let figure = choice && isOfSets ? ofFoundRows(given, view) : given;
  const { values, notes, row_labels: rowLabels } = figure;
  const labels = figure.column_labels ?? samples.ids;
  const groups = figure.column_labels ? null : grouping;
  let order = range(labels.length);
  if (choice && figure.column_links) {
    const found = new Set(view.found);
    order = order.filter((column) => found.has(figure.column_links[column]));
    figure = { ...figure, caption: `${figure.caption} Only those that match the table (${choice}).` };
  }
  if (!order.length || !values.length) return figureOf(figure);
  if (groups) order.sort((a, b) => groups.codes[a] - groups.codes[b]);
  const colorOf = shading(figure.scale);

  function draw(context, width, setHeight) {
    // On a phone, long names go above their rows.
    const longest = widest(context, [...rowLabels, groups?.name ?? ""]);
    const isStacked = width < NARROW && longest > 0.3 * width;
    const left = isStacked ? 0 : Math.min(longest, 0.42 * width) + 10;
    const names = rowLabels.map((label) => wrapped(context, label, isStacked ? width : left - 9));
    const right = notes ? widest(context, [notes.label, ...notes.values.map((_, row) => cellText(notes, row))]) + 12 : 0;
    const across = Math.min((width - left - right) / order.length, 90);
    const down = figure.cell_texts ? clamp(300 / values.length, 20, 70) : clamp(180 / values.length, 16, 36);
    const top = groups || notes ? STRIP : 0;
    let bottom = top;
    const bands = names.map(({ length }) => {
      const [above, height] = isStacked ? [LINE * length + 5, down] : [0, Math.max(down, LINE * length + 2)];
      bottom += above + height;
      return { start: bottom - height - above, y: bottom - height, height };
    });
    const end = left + across * order.length;
    const isLevel = widest(context, labels) < across - 6;
    const depth = isLevel ? 12 : Math.min(widest(context, labels), 110);
    setHeight(bottom + 8 + (across < LEAST_LABELLED ? 14 : depth));

    // Whole pixels, or seams would show between the cells.
    const sharpness = context.getTransform().a;
    const snapped = (x) => Math.round(x * sharpness) / sharpness;
    function fill(place, y, height, color) {
      const x = snapped(left + place * across);
      context.fillStyle = color;
      context.fillRect(x, snapped(y), snapped(left + (place + 1) * across) - x, snapped(y + height) - snapped(y));
    }

    values.forEach((cells, row) => {
      const { start, y, height } = bands[row];
      const middle = y + height / 2;
      names[row].forEach((line, place, { length }) => {
        if (isStacked) write(context, line, 0, start + 4 + LINE * (place + 0.5), "left");
        else write(context, line, left - 8, middle + LINE * (place - (length - 1) / 2), "right");
      });
      if (notes) write(context, cellText(notes, row), end + 8, middle, "left", QUIET);
      order.forEach((column, place) => fill(place, y, height, colorOf(cells[column])));
      order.forEach((column, place) => {
        const x = left + (place + 0.5) * across;
        if (figure.marks?.[row][column]) dot(context, x, middle, clamp(across / 3, 1, 2.5), INK);
        if (!figure.cell_texts) return;
        const isDark = shareOf(cells[column], figure.scale.ticks) > 0.6;
        write(context, figure.cell_texts[row][column], x, middle, "center", isDark ? "white" : INK);
      });
    });
    order.forEach((column, place) => {
      const x = left + place * across;
      if (groups) fill(place, 0, STRIP - 5, groups.colors[groups.codes[column]]);
      if (groups && place && groups.codes[column] !== groups.codes[order[place - 1]]) {
        for (const { y, height } of [{ y: 0, height: STRIP }, ...bands]) stroke(context, [[x, y], [x, y + height]], "white", 2);
      }
      if (across < LEAST_LABELLED) return;
      if (isLevel) write(context, labels[column], x + across / 2, bottom + 12, "center");
      else write(context, shortened(context, labels[column], depth), x + across / 2, bottom + 6, "right", INK, -Math.PI / 2);
    });
    if (across < LEAST_LABELLED) {
      const noun = figure.column_labels ? "columns" : `${samples.noun}s`;
      const loss = across * sharpness < 1 ? " (too many to draw each)" : "";
      write(context, `${STYLES.count(order.length)} ${noun}${loss}`, left, bottom + 12, "left", QUIET);
    }
    if (groups && !isStacked) write(context, shortened(context, groups.name, left - 9), left - 8, 7, "right", QUIET);
    if (notes) write(context, notes.label, end + 8, 7, "left", QUIET);

    function spot(row, place) {
      const column = order[place];
      const lines = [
        rowLabels[row],
        groups ? `${labels[column]} (${groups.levels[groups.codes[column]]})` : labels[column],
        `${figure.scale.label}: ${spelled(values[row][column])}`,
      ];
      if (figure.marks?.[row][column]) lines.push(figure.mark_label);
      const link = figure.row_links?.[row] ?? figure.column_links?.[column] ?? undefined;
      return { row, place, lines, link, box: [left + place * across, bands[row].y, across, bands[row].height] };
    }

    return {
      at(x, y) {
        if (y < top || y >= bottom || x >= end) return null;
        const row = bands.findLastIndex(({ start }) => start <= y);
        if (x >= left) return spot(row, Math.floor((x - left) / across));
        const box = [2, bands[row].y, left - 6, bands[row].height];
        return { row, place: 0, lines: [rowLabels[row]], link: figure.row_links?.[row], box };
      },
      step: (from, right, below) =>
        from
          ? spot(clamp(from.row + below, 0, values.length - 1), clamp(from.place + right, 0, order.length - 1))
          : spot(0, 0),
    };
  }

  const groupLegend = groups && legend(groups.name, groups.levels, groups.colors);
  const made = figureOf(figure, groupLegend, drawing(figure.title, draw, open), scaleLegend(figure));
  if (!figure.column_labels) made.className = order.length > CROWD ? "full" : "wide";
  return made;
}
