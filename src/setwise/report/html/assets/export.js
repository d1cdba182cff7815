// Taking things away: a table's rows as a workbook or as text, and a figure as a picture.

const SAVED_WIDTH = 900;
const SAVED_SCALE = 3;
const SAVED_MARGIN = 16;

// The chosen result and the opened row, which a saved file must name itself.
const subjects = () => [...document.querySelectorAll('#choices [aria-pressed="true"] b, dialog[open] h2')].map((node) => node.textContent);

function download(title, suffix, blob) {
  const name = [...subjects(), title].join(" ").slice(-120);
  const file = `${name.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "")}.${suffix}`;
  element("a", { href: URL.createObjectURL(blob), download: file }).click();
}

const gridOf = (columns, rows) => [columns.map((one) => one.label), ...rows.map((row) => columns.map((one) => one.values[row]))];

// What a spreadsheet would take for a formula, a quoted field, a number, a date (SEPT2) or a truth.
const NOT_TEXT = /^[=+\-@"]|^[\d\s.,:/%e+-]+$|^(\d+[ -]?)?(jan|feb|mar(ch)?|apr(il)?|may|june?|july?|aug|sept?|oct|nov|dec)[ -]?\d*$|^(true|false)$/i;

function tabbed(grid) {
  function field(value) {
    if (typeof value !== "string") return value ?? "";
    const line = value.replace(/[\s\p{Cc}]+/gu, " ").trim();
    return NOT_TEXT.test(line) ? `'${line}` : line;
  }
  return grid.map((cells) => `${cells.map(field).join("\t")}\n`).join("");
}

const CRC_TABLE = range(256).map((byte) => range(8).reduce((crc) => (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0), byte));
const crc32 = (bytes) => ~bytes.reduce((crc, byte) => (crc >>> 8) ^ CRC_TABLE[(crc ^ byte) & 255], -1);

// A zip file without compression. Its fields are little-endian, in units of two bytes.
function zipped(files) {
  const long = (value) => [value & 0xffff, value >>> 16];
  const [entries, directory] = [[], []];
  let offset = 0;
  for (const [name, text] of Object.entries(files)) {
    const bytes = new TextEncoder().encode(text);
    const about = [20, 0, 0, 0, 33, ...long(crc32(bytes)), ...long(bytes.length), ...long(bytes.length), name.length, 0];
    entries.push(Uint16Array.of(0x4b50, 0x0403, ...about), name, bytes);
    directory.push(Uint16Array.of(0x4b50, 0x0201, 20, ...about, 0, 0, 0, 0, 0, ...long(offset)), name);
    offset += 30 + name.length + bytes.length;
  }
  const count = directory.length / 2;
  const end = Uint16Array.of(0x4b50, 0x0605, 0, 0, count, count, ...long(new Blob(directory).size), ...long(offset), 0);
  return new Blob([...entries, ...directory, end]);
}

// Unlike a CSV file, a workbook says which cells are text, so no name turns into a date or a formula.
function workbook(grid) {
  const escaped = (text) => text.replace(/[\p{Cc}\uFFFE\uFFFF]/gu, " ").replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`);
  function cell(value) {
    if (isMissing(value)) return "<c/>";
    if (typeof value === "number") return `<c><v>${value}</v></c>`;
    return `<c t="inlineStr"><is><t xml:space="preserve">${escaped(value)}</t></is></c>`;
  }
  const schemas = "http://schemas.openxmlformats.org";
  const [main, links] = [`xmlns="${schemas}/spreadsheetml/2006/main"`, `${schemas}/officeDocument/2006/relationships`];
  const link = (type, target) =>
    `<Relationships xmlns="${schemas}/package/2006/relationships"><Relationship Id="r" Type="${links}/${type}" Target="${target}"/></Relationships>`;
  const part = (name, type) =>
    `<Override PartName="/xl/${name}.xml" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.${type}+xml"/>`;
  const rows = grid.map((cells) => `<row>${cells.map(cell).join("")}</row>`).join("");
  return zipped({
    "[Content_Types].xml":
      `<Types xmlns="${schemas}/package/2006/content-types">` +
      '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>' +
      `${part("workbook", "sheet.main")}${part("sheet", "worksheet")}</Types>`,
    "_rels/.rels": link("officeDocument", "xl/workbook.xml"),
    "xl/_rels/workbook.xml.rels": link("worksheet", "sheet.xml"),
    "xl/workbook.xml": `<workbook ${main} xmlns:r="${links}"><sheets><sheet name="Table" sheetId="1" r:id="r"/></sheets></workbook>`,
    "xl/sheet.xml": `<worksheet ${main}><sheetData>${rows}</sheetData></worksheet>`,
  });
}

// Paints what the browser has laid out, so the picture has the same title, keys and caption.
function paint(context, node) {
  if (node.hidden || node.matches("button, .cursor, .tip")) return;
  const { x, y, width, height } = node.getBoundingClientRect();
  const style = getComputedStyle(node);
  context.fillStyle = style.backgroundColor;
  if (node.dataset.colors) {
    const [colors, ramp] = [node.dataset.colors.split(","), context.createLinearGradient(x, 0, x + width, 0)];
    colors.forEach((color, place) => ramp.addColorStop(place / (colors.length - 1), color));
    context.fillStyle = ramp;
  }
  context.fillRect(x, y, width, height);
  if (node.matches("canvas")) context.drawImage(node, x, y, width, height);
  for (const child of node.childNodes) {
    if (child instanceof Element) paint(context, child);
    else {
      context.font = `${style.fontWeight} ${style.fontSize} ${style.fontFamily}`;
      // A line may break after a hyphen or a slash too.
      for (const { 0: word, index } of child.data.matchAll(/[^\s/-]+[/-]?|[/-]/g)) {
        const span = new Range();
        span.setStart(child, index);
        span.setEnd(child, index + word.length);
        const box = [...span.getClientRects()].at(-1);
        if (box) write(context, word, box.x, box.y + box.height / 2, "left", style.color);
      }
    }
  }
}

function savePicture(figure, title) {
  const subject = element("b", {}, subjects().join(": "));
  figure.prepend(subject);
  Object.assign(figure.style, { flex: "none", maxWidth: "none", width: `${SAVED_WIDTH}px` });
  redrawAll(figure, SAVED_WIDTH, SAVED_SCALE);
  const { x, y, width, height } = figure.getBoundingClientRect();
  const sized = (size) => Math.ceil((size + 2 * SAVED_MARGIN) * SAVED_SCALE);
  const picture = element("canvas", { width: sized(width), height: sized(height) });
  const context = Object.assign(picture.getContext("2d"), { fillStyle: "white", textBaseline: "middle" });
  context.fillRect(0, 0, picture.width, picture.height);
  context.scale(SAVED_SCALE, SAVED_SCALE);
  context.translate(SAVED_MARGIN - x, SAVED_MARGIN - y);
  paint(context, figure);
  subject.remove();
  figure.removeAttribute("style");
  redrawAll(figure);
  picture.toBlob((blob) => download(title, "png", blob));
}
