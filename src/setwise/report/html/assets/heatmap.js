// Heatmaps: scores, alpha, probabilities and confusion.

const SHADES = 128;
const STRIP = 18;
const LEAST_LABELLED = 13;
const CROWD = 150;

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
  const ramp = element("div", { class: "ramp", style: { background: `linear-gradient(to right, ${colors})` } }, labels);
  const mark = marks?.some((row) => row.includes(1)) ? `● ${mark_label}` : null;
  const gaps = values.some((row) => row.includes(null)) ? legend("", ["no value"], [MISSING]) : null;
  return element("div", { class: "legend" }, element("b", {}, label), ramp, mark, gaps);
}

function heatmapOf(figure, { samples, grouping, open }) {
  const { values, notes, row_labels: rowLabels } = figure;
  const labels = figure.column_labels ?? samples.ids;
  const groups = figure.column_labels ? null : grouping;
  const order = range(labels.length);
  if (groups) order.sort((a, b) => groups.codes[a] - groups.codes[b]);
  const colorOf = shading(figure.scale);

  function draw(context, width, setHeight) {
    const left = Math.min(widest(context, [...rowLabels, groups?.name ?? ""]), 0.42 * width) + 10;
    const right = notes ? widest(context, [notes.label, ...notes.values.map((_, row) => cellText(notes, row))]) + 12 : 0;
    const across = Math.min((width - left - right) / order.length, 90);
    const down = figure.cell_texts ? clamp(300 / values.length, 20, 70) : clamp(180 / values.length, 16, 36);
    const top = groups || notes ? STRIP : 0;
    const [end, bottom] = [left + across * order.length, top + down * values.length];
    const isLevel = widest(context, labels) < across - 6;
    const depth = isLevel ? 12 : Math.min(widest(context, labels), 110);
    setHeight(bottom + 8 + (across < LEAST_LABELLED ? 14 : depth));

    // Whole pixels, or seams would show between the cells.
    const snapped = (x) => Math.round(x * devicePixelRatio) / devicePixelRatio;
    function fill(place, y, height, color) {
      const x = snapped(left + place * across);
      context.fillStyle = color;
      context.fillRect(x, snapped(y), snapped(left + (place + 1) * across) - x, snapped(y + height) - snapped(y));
    }

    values.forEach((cells, row) => {
      const middle = top + (row + 0.5) * down;
      write(context, shortened(context, rowLabels[row], left - 9), left - 8, middle, "right");
      if (notes) write(context, cellText(notes, row), end + 8, middle, "left", QUIET);
      order.forEach((column, place) => fill(place, top + row * down, down, colorOf(cells[column])));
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
        stroke(context, [[x, 0], [x, bottom]], "white", 2);
      }
      if (across < LEAST_LABELLED) return;
      if (isLevel) write(context, labels[column], x + across / 2, bottom + 12, "center");
      else write(context, shortened(context, labels[column], depth), x + across / 2, bottom + 6, "right", INK, -Math.PI / 2);
    });
    if (across < LEAST_LABELLED) {
      const noun = figure.column_labels ? "columns" : `${samples.noun}s`;
      const loss = across * devicePixelRatio < 1 ? " (too many to draw each)" : "";
      write(context, `${STYLES.count(order.length)} ${noun}${loss}`, (left + end) / 2, bottom + 12, "center", QUIET);
    }
    if (groups) write(context, shortened(context, groups.name, left - 9), left - 8, 7, "right", QUIET);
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
      return { row, place, lines, link, box: [left + place * across, top + row * down, across, down] };
    }

    return {
      at(x, y) {
        if (y < top || y >= bottom || x >= end) return null;
        const row = Math.floor((y - top) / down);
        if (x >= left) return spot(row, Math.floor((x - left) / across));
        const box = [2, top + row * down, left - 6, down];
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
