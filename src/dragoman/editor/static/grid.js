// The list of segments. Only a stretch of it is in the page, and that grows as it is scrolled.

import { post } from "./api.js";
import { $, button, make, marked, tagged, written } from "./dom.js";
import { Field } from "./field.js";
import { say } from "./notices.js";
import * as store from "./store.js";

const PAGE = 40;
const NEAR_EDGE_PX = 600;
const ORIGINS = {
  machine: "machine draft",
  memory: "from memory",
  auto: "auto",
  enforce: "enforced",
};

const list = $("segments");
const drawn = new Map(); // elements by number
let [first, stop] = [0, 0]; // the drawn part of `numbers`
let growing = false;
let touched = false; // whether the current segment was typed in since it was entered
let showing = 0;

export let numbers = [];
export let filter = {};
export let current = null;
export const hooks = { entered() {}, typed() {} };

export const field = new Field((text) => {
  touched = true;
  store.edit(current, { text, confirm: false, only_here: false });
  hooks.typed();
});

export const sides = () => store.state.languages.map(written);

/** Show the segments that pass a filter, and enter `wanted` if it is one of them. */
export async function show(newFilter, wanted = current, { focus = true } = {}) {
  const turn = ++showing;
  const found = await post("/api/numbers", newFilter);
  if (turn !== showing) return;
  [filter, numbers] = [newFilter, found];
  await drawAround(numbers.includes(wanted) ? wanted : numbers[0], focus);
}

async function drawAround(number, focus) {
  const [index, shown] = [numbers.indexOf(number), numbers];
  const range = [Math.max(0, index - PAGE / 2), Math.min(numbers.length, index + PAGE)];
  await store.load(numbers.slice(...range));
  if (shown !== numbers) return;
  [first, stop] = range;
  current = null;
  drawn.clear();
  list.replaceChildren(...numbers.slice(first, stop).map(newRow));
  $("no-segments").hidden = numbers.length > 0 || !store.state.total;
  $("welcome").hidden = store.state.total > 0;
  if (number) enter(number, focus, "center");
  else hooks.entered();
}

export async function go(number) {
  if (drawn.has(number)) enter(number);
  else if (numbers.includes(number)) await drawAround(number, true);
  else await show({}, number);
}

export async function step(by) {
  const number = numbers[numbers.indexOf(current) + by];
  if (number) await go(number);
}

/** To the next open segment; under a search or a status filter, simply to the next. */
export async function advance() {
  if (filter.text || filter.status) return step(1);
  const here = store.rows.get(current);
  const confirming = [...store.edits.values()].filter((edit) => edit.confirm && !edit.only_here);
  const isOpen = (row) =>
    row.status !== "translated" && !confirming.some((edit) => edit.source === row.source);
  const ahead = numbers.slice(numbers.indexOf(current) + 1, stop);
  // Without waiting for the server where possible, so that the next keys reach the next segment.
  const near = ahead.find((number) => isOpen(store.rows.get(number)));
  if (near) return enter(near);
  await store.sync();
  const open = await post("/api/numbers", { ...filter, status: "open" });
  if (current !== here.number) return;
  if (open.length) await go(open.find((number) => number > here.number) ?? open[0]);
  else say(`${filter.file ?? "Everything"} is translated. Ctrl+D generates the targets.`);
}

function enter(number, focus = true, block = "nearest") {
  const left = current;
  [current, touched] = [number, false];
  if (drawn.has(left)) redraw(left);
  Object.assign(field.element, sides()[1], { ariaLabel: `Translation of segment ${number}` });
  field.element.setAttribute("aria-describedby", `source-${number}`);
  drawn.get(number).querySelector(".text").replaceChildren(field.element);
  field.reset(store.textOf(number));
  redraw(number);
  if (focus) field.focus();
  drawn.get(number).scrollIntoView({ block });
  hooks.entered();
}

/** Changes that this tab makes to the current segment from outside its box are no conflict. */
export function untouch() {
  touched = false;
}

/** Mark spans of the current source, as glossary terms or as the words pointed at. */
export function markSource(spans, kind) {
  const cell = drawn.get(current)?.querySelector(".source");
  const wrap = (nodes) => make(`mark.${kind}`, {}, nodes);
  cell?.replaceChildren(...marked(store.rows.get(current).source, spans, wrap));
}

function newRow(number) {
  const row = store.rows.get(number);
  const [source, target] = sides();
  const before = numbers[numbers.indexOf(number) - 1] ?? 0;
  const startsFile = store.state.files.some((file) => before < file.first && file.first <= number);
  const repeated = { title: `This source occurs ${row.occurrences} times` };
  const element = make(
    "div.row",
    { id: `segment-${number}`, onclick: (event) => clicked(number, event) },
    make(
      "div.number",
      {},
      String(number),
      row.occurrences > 1 && make("div", repeated, `×${row.occurrences}`),
    ),
    make("div.source", { id: `source-${number}`, ...source }),
    make("div.target", {}, make("div.text", target), make("div.remarks")),
    make("div.status", { role: "img" }),
  );
  drawn.set(number, element);
  redraw(number);
  const title = startsFile && make("h3.file-title", {}, row.file);
  return make("div", { role: "listitem" }, title, element);
}

function clicked(number, event) {
  if (event.target.closest("button, .field")) return;
  const selecting = !getSelection().isCollapsed;
  if (number !== current && !selecting) enter(number);
  else if (!selecting) field.focus();
}

function redraw(number) {
  const [element, row, edit] = [drawn, store.rows, store.edits].map((map) => map.get(number));
  const status = edit?.conflict ? "conflict" : edit ? "unsaved" : row.status;
  element.dataset.status = status;
  element.ariaCurrent = number === current ? "true" : null;
  Object.assign(element.querySelector(".status"), { ariaLabel: status, title: status });
  const source = element.querySelector(".source");
  if (number !== current || !source.firstChild) source.replaceChildren(...found(row.source));
  if (number !== current)
    element.querySelector(".text").replaceChildren(...found(store.textOf(number)));
  element.querySelector(".remarks").replaceChildren(...remarks(row, edit).filter(Boolean));
}

/** The text, with what was searched for marked. */
function found(text) {
  if (!filter.text) return tagged(text);
  const escaped = filter.text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const pattern = new RegExp(`(${escaped})`, filter.match_case ? "u" : "iu");
  const mark = (part, n) => (n % 2 ? make("mark", {}, part) : part);
  return tagged(text).flatMap((node) => (node.split ? node.split(pattern).map(mark) : node));
}

function remarks(row, edit) {
  const labels = [
    ORIGINS[row.origin],
    row.alternative && "only here",
    row.status === "translated" && !row.target && "left out",
  ];
  return [
    ...labels.map((label) => label && make("span.label", {}, label)),
    ...row.problems.map(({ kind, message }) =>
      make("p.problem", {}, make("b", {}, `${kind}: `), tagged(message)),
    ),
    row.note && make("p.note", { dir: "auto" }, row.note),
    edit?.conflict && conflict(row),
  ];
}

function conflict(row) {
  const settle = (keepMine) => () => {
    store.resolve(row.number, keepMine);
    enter(row.number);
  };
  return make(
    "div.conflict",
    {},
    make("b", {}, "Changed in another tab, to:"),
    make("p", sides()[1], tagged(row.target || "(nothing)")),
    button("Keep mine", settle(true)),
    button("Take theirs", settle(false)),
  );
}

async function grow() {
  const up = first > 0 && list.scrollTop < NEAR_EDGE_PX;
  const below = list.scrollHeight - list.scrollTop - list.clientHeight;
  if (growing || !(up || (stop < numbers.length && below < NEAR_EDGE_PX))) return;
  const added = up
    ? numbers.slice(Math.max(0, first - PAGE), first)
    : numbers.slice(stop, stop + PAGE);
  const anchor = list.firstChild;
  growing = true;
  await store.load(added).finally(() => (growing = false));
  if (anchor !== list.firstChild) return; // drawn anew meanwhile
  const top = anchor.offsetTop;
  list[up ? "prepend" : "append"](...added.map(newRow));
  list.scrollTop += anchor.offsetTop - top;
  if (up) first -= added.length;
  else stop += added.length;
}

list.addEventListener("scroll", grow);

store.on("row", (number, changedElsewhere) => {
  if (!drawn.has(number) || !store.rows.has(number)) return;
  if (number === current && changedElsewhere && !store.edits.has(number)) {
    const { target } = store.rows.get(number);
    if (target !== field.text && touched) {
      store.edit(number, { text: field.text, conflict: true });
    } else {
      if (target !== field.text) field.reset(target);
      hooks.entered();
    }
  }
  redraw(number);
});

store.on("renumbered", () => {
  current = null;
  drawn.clear();
  list.replaceChildren();
});
