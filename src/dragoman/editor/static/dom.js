// Building elements. Text only ever becomes text nodes.

export const TAG = /<\/?[a-zA-Z]{1,64}[0-9]{1,9}\/?>/g; // as in formats/tags.py
const RIGHT_TO_LEFT = ["Adlm", "Arab", "Hebr", "Mand", "Nkoo", "Rohg", "Samr", "Syrc", "Thaa"];

export const $ = (id) => document.getElementById(id);

/** `make("p.note", {title: "…"}, "text", child)`. Children that are false or absent are left out. */
export function make(selector, properties = {}, ...children) {
  const [name, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(name), properties);
  element.classList.add(...classes);
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

export function button(label, onclick, properties = {}) {
  return make("button", { type: "button", onclick, ...properties }, label);
}

/** The text as strings and chips. */
export function tagged(text) {
  const tags = text.match(TAG) ?? [];
  const chip = (tag) => make("span.tag", { contentEditable: "false", dir: "ltr" }, tag);
  return text.split(TAG).flatMap((run, n) => (n < tags.length ? [run, chip(tags[n])] : [run]));
}

/** The text with `wrap(nodes, index)` around each span. Spans count code points, as Python does. */
export function marked(text, spans, wrap = (nodes) => make("mark", {}, nodes)) {
  const characters = [...text];
  const part = (start, end) => tagged(characters.slice(start, end).join(""));
  const nodes = [];
  let done = 0;
  spans.forEach(([start, end], index) => {
    if (start < done) return;
    nodes.push(...part(done, start), wrap(part(start, end), index));
    done = end;
  });
  return [...nodes, ...part(done)];
}

/** The `lang` and `dir` of an element in a language. */
export function written(language) {
  const lang = language.replaceAll("_", "-");
  try {
    const { script } = new Intl.Locale(lang).maximize();
    return { lang, dir: RIGHT_TO_LEFT.includes(script) ? "rtl" : "ltr" };
  } catch {
    return { dir: "auto" }; // not a language code
  }
}

export function languageName(code) {
  const { lang } = written(code);
  return lang ? new Intl.DisplayNames("en", { type: "language" }).of(lang) : code;
}

export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
