// Building the page's elements. Text is only ever added as text, so no name can become markup.

const byId = (id) => document.getElementById(id);

function withContent(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

const html = (tag, attributes = {}, ...children) =>
  withContent(document.createElement(tag), attributes, children);

// The address only names SVG's vocabulary, and is never fetched.
const svg = (tag, attributes = {}, ...children) =>
  withContent(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A risk that rounds to 0 or 100% is not shown as certain. */
function percent(risk) {
  if (risk > 0 && risk < 0.0005) return "<0.1%";
  return risk >= 0.9995 ? ">99.9%" : `${(100 * risk).toFixed(1)}%`;
}

function signed(value) {
  const size = Math.abs(value).toFixed(2);
  return Number(size) ? (value < 0 ? "−" : "+") + size : size;
}

/** Rounded for the reader, and in full for a program. */
const figure = (name, value, format) => html("data", { class: name, value }, format(value));

function limits({ lower, upper }, format) {
  return isKnown(lower) && [figure("lower", lower, format), " to ", figure("upper", upper, format)];
}

/** With a real space and real brackets, which survive copying. */
const inBrackets = (text) => text && [" ", html("small", {}, "(", text, ")")];

const aside = (...text) => html("p", { class: "aside" }, text);
const headings = (...names) =>
  html(
    "thead",
    {},
    html(
      "tr",
      {},
      names.map((name) => html("th", { scope: "col" }, name)),
    ),
  );
