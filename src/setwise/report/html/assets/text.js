// Elements and numbers. Names reach the page only as text nodes, so they are never markup.

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(made.style, value);
    else if (name.startsWith("on")) made[name] = value;
    else made.setAttribute(name, value);
  }
  made.append(...children.flat().filter((child) => child !== null));
  return made;
}

const button = (label, onclick) => element("button", { type: "button", onclick }, label);
// Without `autocomplete`, Back would restore a choice without telling the page.
function menuOf(label, texts, chosen, onchange) {
  const options = texts.map((text) => element("option", {}, text));
  const select = element("select", { autocomplete: "off", "aria-label": label, onchange }, options);
  return Object.assign(select, { selectedIndex: chosen });
}

const remark = (text) => element("p", { class: "quiet" }, text);
const range = (length) => Array.from({ length }, (_, place) => place);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const isMissing = (value) => value === null || value === "";
const withMinus = (text) => text.replaceAll("-", "−");
const largestSize = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);

const WHOLE = new Intl.NumberFormat("en");
const STYLES = {
  text: (text) => text,
  count: (count) => WHOLE.format(count),
  number: (value) => withMinus(String(Number(value.toPrecision(4)))),
  // Rounding must make neither a miss look perfect, nor 0.0504 look significant.
  percent: (share) => (share >= 0.9995 && share < 1 ? "> 99.9%" : `${(100 * share).toFixed(1)}%`),
  p(p) {
    if (p < 1e-300) return "< 1e−300";
    if (p > 0.05 && p < 0.0505) return "> 0.05";
    return p < 1e-3 ? withMinus(p.toExponential(1)) : p.toPrecision(2);
  },
};

const spelled = (value, style = "number") => (value === null ? "NA" : STYLES[style](value));

// A column's numbers share their decimals, so that they line up.
function cellText(column, row) {
  const value = column.values[row];
  if (column.style !== "number" || value === null) return spelled(value, column.style);
  column.decimals ??= clamp(2 - Math.floor(Math.log10(largestSize(column.values) || 1)), 0, 8);
  return withMinus(value.toFixed(column.decimals));
}

// A row of the table as pairs of label and text, without its name.
function facts(table, row) {
  const pairs = table.columns.slice(1).map((column) => [column.label, cellText(column, row)]);
  return pairs.filter(([, text]) => text);
}

const capitalized = (word) => word[0].toUpperCase() + word.slice(1);
