// What all figures share: a sharp canvas, values for the pointer and the arrow keys, and legends.

const INK = "#1d2733";
const QUIET = "#5a6675";
const GRID = "#e6eaee";
const MISSING = "#999999";
const LINE = 13;
const MOST_LINES = 4;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function shortened(context, text, width) {
  if (context.measureText(text).width <= width) return text;
  const letters = [...text].slice(0, 120);
  while (letters.length && context.measureText(`${letters.join("")}…`).width > width) letters.pop();
  return `${letters.join("")}…`;
}

// Breaks at spaces, and after the underscores of a name such as HALLMARK_HYPOXIA.
function wrapped(context, text, width) {
  const lines = [""];
  for (const word of text.match(/[^ _]*[ _]|[^ _]+/g) ?? []) {
    if (lines.at(-1) && context.measureText((lines.at(-1) + word).trim()).width > width) lines.push("");
    lines[lines.length - 1] += word;
  }
  return [...lines.slice(0, MOST_LINES - 1), lines.slice(MOST_LINES - 1).join("")]
    .filter(Boolean)
    .map((line) => shortened(context, line.trim(), width));
}

const widest = (context, texts) => largestSize(texts.map((text) => context.measureText(text).width));

function write(context, text, x, y, align, color = INK, angle = 0) {
  context.save();
  Object.assign(context, { textAlign: align, fillStyle: color });
  context.translate(x, y);
  context.rotate(angle);
  context.fillText(text, 0, 0);
  context.restore();
}

function stroke(context, points, color, width = 1, dashes = []) {
  Object.assign(context, { strokeStyle: color, lineWidth: width });
  context.setLineDash(dashes);
  context.beginPath();
  for (const [x, y] of points) context.lineTo(x, y);
  context.stroke();
}

function dot(context, x, y, radius, color) {
  context.fillStyle = color;
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.fill();
}

let isPrinting = false;
const redrawAll = (holder, ...size) => holder.querySelectorAll("canvas").forEach((canvas) => canvas.redraw(...size));

// `draw(context, width, setHeight)` paints, and gives the means to find things in the picture:
// `at(x, y)`, and `step(spot, across, down)` from a spot or from null. A spot has a `box`, the
// `lines` of its tip, and perhaps a `link` to a row of the table, which goes to `open`.
function drawing(label, draw, open) {
  const canvas = element("canvas", { tabindex: 0, role: "img", "aria-label": `${label}. Arrow keys read its values.` });
  const cursor = element("div", { class: "cursor", hidden: "" });
  const tip = element("div", { class: "tip", role: "status", hidden: "" });
  const context = canvas.getContext("2d");
  let finder, width, scale;
  let spot = null;

  function setHeight(height) {
    [canvas.width, canvas.height] = [width, height].map((size) => Math.round(size * scale));
    context.scale(scale, scale);
    context.font = `12px ${getComputedStyle(canvas).fontFamily}`;
    context.textBaseline = "middle";
  }

  function show(chosen) {
    spot = chosen;
    cursor.hidden = tip.hidden = !spot;
    canvas.style.cursor = spot?.link === undefined ? "" : "pointer";
    if (!spot) return;
    const [x, y, across, down] = spot.box;
    const place = (node, sizes) => Object.entries(sizes).forEach(([name, size]) => (node.style[name] = `${size}px`));
    place(cursor, { left: x - 2, top: y - 2, width: across + 4, height: down + 4 });
    tip.replaceChildren(...spot.lines.map((line) => element("div", {}, line)));
    const { left, right, bottom } = cursor.getBoundingClientRect();
    place(tip, {
      left: right + tip.offsetWidth + 30 < innerWidth ? right + 8 : Math.max(left - tip.offsetWidth - 8, 4),
      top: clamp(bottom, 4, innerHeight - tip.offsetHeight - 4),
    });
  }

  function follow() {
    if (spot?.link !== undefined) open(spot.link);
  }

  const point = (event) => show(finder.at(event.offsetX, event.offsetY));
  canvas.onpointermove = point;
  canvas.onpointerleave = canvas.onblur = () => show(null);
  canvas.onclick = (event) => {
    point(event);
    follow();
  };
  canvas.hideTip = () => show(null);
  canvas.onkeydown = (event) => {
    if (event.key in ARROWS) show(finder.step(spot, ...ARROWS[event.key]));
    else if (event.key === "Enter") follow();
    else return;
    event.preventDefault();
  };
  // Drawing sets the height, which must not happen to the element that is observed.
  const ruler = element("div", {});
  canvas.redraw = (across = ruler.clientWidth, sharpness = devicePixelRatio) => {
    [width, scale] = [across, sharpness];
    if (!width) return;
    setHeight(1);
    finder = draw(context, width, setHeight);
  };
  new ResizeObserver(() => isPrinting || canvas.redraw()).observe(ruler);
  return element("div", { class: "drawing" }, ruler, canvas, cursor, tip);
}

function legend(title, labels, colors) {
  const key = (place) => element("i", { class: "key", style: { background: colors[place] } });
  const entries = labels.map((label, place) => element("span", {}, key(place), label));
  return element("div", { class: "legend" }, title ? element("b", {}, title) : null, entries);
}

function figureOf({ title, caption }, ...parts) {
  const save = parts.length ? button("Save figure", () => savePicture(figure, title)) : null;
  const heading = element("div", { class: "heading" }, element("h3", {}, title), save);
  const figure = element("figure", {}, heading, ...parts, element("figcaption", {}, caption));
  return figure;
}

// Escape closes a tip first, and only then the dialog under it.
addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  for (const tip of document.querySelectorAll(".tip:not([hidden])")) {
    if (tip.getClientRects().length) event.preventDefault();
    tip.parentNode.querySelector("canvas").hideTip();
  }
});
