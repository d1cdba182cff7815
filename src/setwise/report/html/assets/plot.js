// Points and lines on two axes: volcano, ROC, calibration, and one set's samples by group.

const REACH = 14;
const MOST_NAMED = 8;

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
  for (const [x, label] of figure.x_ticks ?? roundTicks(xRange)) {
    stroke(context, [[toX(x), top], [toX(x), bottom]], GRID);
    write(context, label, toX(x), bottom + 12, "center", QUIET);
  }
  for (const [y, label] of yTicks) {
    stroke(context, [[left, toY(y)], [right, toY(y)]], GRID);
    wrapped(context, label, labelWidth + 1).forEach((line, place, { length }) => {
      write(context, line, left - 7, toY(y) + LINE * (place - (length - 1) / 2), "right", QUIET);
    });
  }
  write(context, figure.x_label, (left + right) / 2, height - 9, "center");
  write(context, figure.y_label, 8, (top + bottom) / 2, "center", INK, -Math.PI / 2);
  return (x, y) => [toX(x), toY(y)];
}

// Writes each point's number at the nearest place that no other number takes.
function numberPoints(context, points, width) {
  const taken = [...points];
  points.forEach(({ x, y }, place) => {
    const around = range(48).map((step) => ({ x: x + (14 + step) * Math.cos(0.9 * step), y: y - (14 + step) * Math.sin(0.9 * step) }));
    const isFree = (at) => at.y > 8 && at.x < width - 8 && taken.every((other) => Math.hypot(other.x - at.x, other.y - at.y) > 13);
    const at = around.find(isFree) ?? around[0];
    taken.push(at);
    stroke(context, [[x, y], [at.x, at.y]], QUIET, 0.7);
    dot(context, at.x, at.y, 6.5, "white");
    write(context, String(place + 1), at.x, at.y + 0.5, "center");
  });
}

// `describe(series, place)` gives the lines of a point's tip.
function plotDrawing(figure, describe, open) {
  function draw(context, width, setHeight) {
    const height = figure.height ?? clamp(width, 280, 440);
    setHeight(height);
    const toPixels = axes(context, figure, width, height);
    if (figure.guide) stroke(context, figure.guide.map((end) => toPixels(...end)), QUIET, 1, [4, 4]);
    for (const line of figure.lines ?? []) stroke(context, line.map((end) => toPixels(...end)), "#a9b2bd");
    const radius = figure.series.reduce((sum, one) => sum + one.x.length, 0) > 300 ? 2 : 4;
    const points = figure.series.flatMap((series) => {
      const pixels = series.x.map((x, place) => toPixels(x, series.y[place]));
      if (series.has_line) stroke(context, pixels, series.color, 2);
      series.intervals?.forEach((ends, place) => stroke(context, ends.map((y) => toPixels(series.x[place], y)), series.color));
      context.globalAlpha = series.has_line ? 1 : 0.7;
      if (series.has_dots) pixels.forEach(([x, y], place) => dot(context, x, y, radius, series.colors?.[place] ?? series.color));
      context.globalAlpha = 1;
      return pixels.map(([x, y], place) => ({ x, y, series, place }));
    });
    const pointOf = (row) => points.find(({ series, place }) => series.links?.[place] === row);
    numberPoints(context, (figure.named ?? []).map(pointOf), width);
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

// The points of the table's matching rows, on the same axes.
function ofFoundPoints(figure, { found, choice }) {
  const matching = new Set(found);
  const series = figure.series.map((one) => {
    const kept = (values) => values?.filter((_, place) => !one.links || matching.has(one.links[place]));
    return { ...one, ...Object.fromEntries(["x", "y", "links", "notes", "intervals"].map((name) => [name, kept(one[name])])) };
  });
  return { ...figure, series, named: figure.named && found, caption: `${figure.caption} Only those that match the table (${choice}).` };
}

function plotOf(given, view) {
  const { table, open } = view;
  const figure = view.choice && given.series.some((one) => one.links) ? ofFoundPoints(given, view) : { ...given };
  const drawn = new Set(figure.series.flatMap((one) => one.links ?? []));
  figure.named = (figure.named ?? []).filter((row) => drawn.has(row)).slice(0, MOST_NAMED);
  const names = figure.named.map((row, place) => element("div", {}, element("b", {}, `${place + 1} `), table.columns[0].values[row]));
  function describe({ label, links, notes, x, y }, place) {
    const [name, pairs] = links
      ? [table.columns[0].values[links[place]], facts(table, links[place])]
      : [label, [[figure.x_label, spelled(x[place])], [figure.y_label, spelled(y[place])]]];
    return [name, ...pairs.map((pair) => pair.join(": ")), ...(notes ? [notes[place]] : [])];
  }
  const keys = legend("", figure.series.map((one) => one.label), figure.series.map((one) => one.color));
  return figureOf(figure, keys, plotDrawing(figure, describe, open), element("div", { class: "named" }, names));
}

// The samples on their embedding. `layers` are groups of them, each with a `color` or `colors`.
function mapOf({ title, caption }, { ids, embedding: { label, x, y } }, layers, keys, tell) {
  const ends = (values) => [Math.min(...values), Math.max(...values)];
  const series = layers.map((one) => ({ ...one, x: one.members.map((at) => x[at]), y: one.members.map((at) => y[at]), has_dots: true }));
  const axes = { x_label: `${label} 1`, y_label: `${label} 2`, x_range: ends(x), y_range: ends(y), x_ticks: [], y_ticks: [] };
  const describe = ({ members }, place) => [ids[members[place]], tell(members[place])];
  const made = figureOf({ title, caption }, keys, plotDrawing({ title, series, ...axes }, describe));
  return Object.assign(made, { className: "map" });
}

const placed = ({ ids, embedding: { x, y } }) => range(ids.length).filter((at) => x[at] !== null && y[at] !== null);

function groupMap(samples, { name, levels, colors, codes }) {
  const layers = colors.map((color, code) => ({ color, members: placed(samples).filter((at) => codes[at] === code) }));
  const words = { title: `${capitalized(samples.noun)}s by ${name}`, caption: `A point for each ${samples.noun}. An opened set shows its scores on these axes.` };
  return mapOf(words, samples, layers, legend("", levels, colors), (at) => levels[codes[at]]);
}

function scoreMap(label, values, samples) {
  const members = placed(samples).filter((at) => values[at] !== null).sort((a, b) => values[a] - values[b]);
  if (!members.length) return null;
  // A few extreme scores must not set the scale.
  const [low, high] = [0.01, 0.99].map((share) => values[members[Math.round(share * (members.length - 1))]]);
  const ticks = [low, high > low ? high : low + 1].map((end) => [end, spelled(Number(end.toPrecision(3)))]);
  const scale = { label, colors: samples.embedding.colors, ticks };
  const colors = members.map((at) => values[at]).map(shading(scale));
  const words = { title: `${label} on the ${samples.embedding.label}`, caption: "The highest scores are drawn on top." };
  return mapOf(words, samples, [{ members, colors }], scaleLegend({ scale, values: [] }), (at) => `${label}: ${spelled(values[at])}`);
}

// The line of each subject's samples, in the order of the bands.
function pairLines(series, subjects) {
  const lines = new Map();
  for (const { members = [], x, y } of series) {
    members.forEach((sample, place) => lines.set(subjects[sample], [...(lines.get(subjects[sample]) ?? []), [x[place], y[place]]]));
  }
  lines.delete(-1);
  return [...lines.values()];
}

// A band of points for each group, with a bar at its median.
function stripsOf(title, values, { ids, noun }, { levels, colors, codes, pairs }) {
  const observed = range(ids.length).filter((sample) => values[sample] !== null);
  if (!observed.length) return figureOf({ title, caption: `No ${noun} has a value.` });
  observed.sort((a, b) => values[a] - values[b]);
  const bands = levels
    .map((label, code) => ({ label, color: colors[code], members: observed.filter((one) => codes[one] === code) }))
    .filter(({ members }) => members.length);
  const series = bands.flatMap(({ label, color, members }, band) => {
    const x = members.map((sample) => values[sample]);
    // Steps of the golden ratio spread neighbours apart, and the same way every time.
    const y = members.map((sample, place) => -band + 0.6 * (((0.5 + 0.618 * (pairs ? pairs.codes[sample] + 1 : place)) % 1) - 0.5));
    const median = (x[(x.length - 1) >> 1] + x[x.length >> 1]) / 2;
    return [
      { label, color, x, y, members, has_dots: true },
      { label, color: INK, x: [median, median], y: [-band - 0.38, -band + 0.38], has_line: true },
    ];
  });
  const figure = {
    title,
    caption: `A point for each ${noun}, and a bar at the median.${pairs ? ` Lines join the ${noun}s of one ${pairs.name}.` : ""}`,
    lines: pairs && pairLines(series, pairs.codes),
    x_label: title,
    y_label: "",
    x_range: [values[observed[0]], values[observed.at(-1)]],
    y_range: [0.6 - bands.length, 0.4],
    y_ticks: bands.map(({ label, members }, band) => [-band, `${label} (${STYLES.count(members.length)})`]),
    height: 50 + bands.length * clamp(220 / bands.length, 26, 64),
    series,
  };
  const describe = ({ label, members, x }, place) => [members ? ids[members[place]] : "Median", label, `${title}: ${spelled(x[place])}`];
  return figureOf(figure, plotDrawing(figure, describe));
}
