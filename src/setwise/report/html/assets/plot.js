// Points and lines on two axes: volcano, ROC, calibration, and one set's samples by group.

const REACH = 14;

function roundTicks([low, high]) {
  const rough = (high - low) / 7;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  return range(Math.floor(high / step) - first + 1).map((n) => (first + n) * step).map((at) => [at, spelled(at)]);
}

function padded([low, high]) {
  const margin = 0.04 * (high - low) || 0.5;
  return [low - margin, high + margin];
}

// Draws the grid and labels, and gives the function from values to pixels.
function axes(context, figure, width, height) {
  const [xRange, yRange] = [padded(figure.x_range), padded(figure.y_range)];
  const yTicks = figure.y_ticks ?? roundTicks(yRange);
  const labelWidth = Math.min(widest(context, yTicks.map(([, label]) => label)), 0.35 * width);
  const [left, right, top, bottom] = [labelWidth + (figure.y_label ? 30 : 10), width - 12, 4, height - 40];
  const toX = (x) => left + ((right - left) * (x - xRange[0])) / (xRange[1] - xRange[0]);
  const toY = (y) => bottom - ((bottom - top) * (y - yRange[0])) / (yRange[1] - yRange[0]);
  for (const [x, label] of roundTicks(xRange)) {
    stroke(context, [[toX(x), top], [toX(x), bottom]], GRID);
    write(context, label, toX(x), bottom + 12, "center", QUIET);
  }
  for (const [y, label] of yTicks) {
    stroke(context, [[left, toY(y)], [right, toY(y)]], GRID);
    write(context, shortened(context, label, labelWidth), left - 7, toY(y), "right", QUIET);
  }
  write(context, figure.x_label, (left + right) / 2, height - 9, "center");
  write(context, figure.y_label, 8, (top + bottom) / 2, "center", INK, -Math.PI / 2);
  return (x, y) => [toX(x), toY(y)];
}

// `describe(series, place)` gives the lines of a point's tip.
function plotDrawing(figure, describe, open) {
  function draw(context, width, setHeight) {
    const height = figure.height ?? clamp(width, 280, 440);
    setHeight(height);
    const toPixels = axes(context, figure, width, height);
    if (figure.guide) stroke(context, figure.guide.map((end) => toPixels(...end)), QUIET, 1, [4, 4]);
    const radius = figure.series.reduce((sum, one) => sum + one.x.length, 0) > 300 ? 2 : 4;
    const points = figure.series.flatMap((series) => {
      const pixels = series.x.map((x, place) => toPixels(x, series.y[place]));
      if (series.has_line) stroke(context, pixels, series.color, 2);
      series.intervals?.forEach((ends, place) => stroke(context, ends.map((y) => toPixels(series.x[place], y)), series.color));
      context.globalAlpha = series.has_line ? 1 : 0.7;
      if (series.has_dots) for (const [x, y] of pixels) dot(context, x, y, radius, series.color);
      context.globalAlpha = 1;
      return pixels.map(([x, y], place) => ({ x, y, series, place }));
    });
    // The arrow keys go through the table's order, where points have one.
    points.sort((a, b) => (a.series.links ? a.series.links[a.place] - b.series.links[b.place] : 0));

    function spot(number) {
      if (!points[number]) return null;
      const { x, y, series, place } = points[number];
      return { number, box: [x - 4, y - 4, 8, 8], lines: describe(series, place), link: series.links?.[place] };
    }

    return {
      at(x, y) {
        const distances = points.map((point) => Math.hypot(point.x - x, point.y - y));
        return spot(distances.indexOf(distances.reduce((a, b) => Math.min(a, b), REACH)));
      },
      step: (from, right, below) => spot(from ? clamp(from.number + right + below, 0, points.length - 1) : 0),
    };
  }
  return drawing(figure.title, draw, open);
}

function plotOf(figure, { table, open }) {
  function describe({ label, links, notes, x, y }, place) {
    const [name, pairs] = links
      ? [table.columns[0].values[links[place]], facts(table, links[place])]
      : [label, [[figure.x_label, spelled(x[place])], [figure.y_label, spelled(y[place])]]];
    return [name, ...pairs.map((pair) => pair.join(": ")), ...(notes ? [notes[place]] : [])];
  }
  const keys = legend("", figure.series.map((one) => one.label), figure.series.map((one) => one.color));
  return figureOf(figure, keys, plotDrawing(figure, describe, open));
}

// A band of points for each group, with a bar at its median.
function stripsOf(title, values, { ids, noun }, { levels, colors, codes }) {
  const observed = range(ids.length).filter((sample) => values[sample] !== null);
  if (!observed.length) return figureOf({ title, caption: `No ${noun} has a value.` });
  observed.sort((a, b) => values[a] - values[b]);
  const bands = levels
    .map((label, code) => ({ label, color: colors[code], members: observed.filter((one) => codes[one] === code) }))
    .filter(({ members }) => members.length);
  const series = bands.flatMap(({ label, color, members }, band) => {
    const x = members.map((sample) => values[sample]);
    // Steps of the golden ratio spread neighbours apart, and the same way every time.
    const y = members.map((_, place) => -band + 0.6 * (((0.5 + 0.618 * place) % 1) - 0.5));
    const median = (x[(x.length - 1) >> 1] + x[x.length >> 1]) / 2;
    return [
      { label, color, x, y, names: members.map((sample) => ids[sample]), has_dots: true },
      { label, color: INK, x: [median, median], y: [-band - 0.38, -band + 0.38], has_line: true },
    ];
  });
  const figure = {
    title,
    caption: `A point for each ${noun}, and a bar at the median.`,
    x_label: title,
    y_label: "",
    x_range: [values[observed[0]], values[observed.at(-1)]],
    y_range: [0.6 - bands.length, 0.4],
    y_ticks: bands.map(({ label, members }, band) => [-band, `${label} (${STYLES.count(members.length)})`]),
    height: 50 + bands.length * clamp(220 / bands.length, 26, 64),
    series,
  };
  const describe = ({ label, names, x }, place) => [names?.[place] ?? "Median", label, `${title}: ${spelled(x[place])}`];
  return figureOf(figure, plotDrawing(figure, describe));
}
