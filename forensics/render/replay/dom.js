// Elements are built node by node, so that no recorded text is ever parsed as markup.

const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "onclick") element.addEventListener("click", value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS(byId("marks").namespaceURI, tag), attributes, children);

const classes = (...names) => names.filter(Boolean).join(" ");

/** Text in which no line ends inside a flag, as it may after any hyphen. */
const unbroken = (text) => text.split(/((?<![\w-])--?[a-z][\w-]{0,30})/)
  .map((part, n) => (n % 2 ? html("span", { class: "flag" }, part) : part));

let noticeTimer = null;

function announce(text) {
  byId("notice").textContent = text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => byId("notice").replaceChildren(), 4000);
}

const rem = () => parseFloat(getComputedStyle(document.documentElement).fontSize);

const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

const ruler = document.createElement("canvas").getContext("2d");
const FAMILY = getComputedStyle(document.body).fontFamily;

function widthOf(text, size, bold = false) {
  ruler.font = `${bold ? "bold " : ""}${size}px ${FAMILY}`;
  return ruler.measureText(text).width;
}

/** Text cut in the middle, since names differ at their ends, until it fits a width. */
function fit(text, width, size, bold = false) {
  const fits = (candidate) => widthOf(candidate, size, bold) <= width;
  if (fits(text)) return text;
  const cut = (kept) => `${text.slice(0, Math.floor(kept / 3))}…${text.slice(text.length - Math.ceil(kept * 2 / 3))}`;
  const kept = bisect(text.length, (count) => fits(cut(count))) - 1;
  return kept < 4 ? "" : cut(kept);
}

const clock = (time) => (time === null ? "time unknown" : new Date(time).toISOString().slice(11, 23));

function duration(ms) {
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 59950) return `${(ms / 1000).toFixed(1)} s`;
  if (ms < 3600e3) return `${(ms / 60e3).toFixed(1)} min`;
  return ms < 172800e3 ? `${(ms / 3600e3).toFixed(1)} h` : `${Math.round(ms / 86400e3)} d`;
}

/** The first index below `length` that is not `before`. */
function bisect(length, before) {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (before(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
