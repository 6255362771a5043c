// The machine's suggestion for the current segment, and its continuation of what is typed.

import { get, post } from "./api.js";
import { $, button, make, marked, tagged } from "./dom.js";
import * as grid from "./grid.js";
import { markTerms } from "./references.js";
import * as store from "./store.js";

const DOUBTFUL = 0.5;
const WITHOUT_MODEL = {
  none: "No model yet. Train one from your translations and memories; all else works without it.",
  loading: "Loading the model…",
};

let suggestion = null;
let arriving = Promise.resolve();
let pointed = -1;
let expected = ""; // the whole text that the grey continuation is the end of
let completing = false;

export function refresh() {
  [suggestion, expected, pointed] = [null, "", -1];
  grid.field.ghost = "";
  $("word").replaceChildren();
  $("repair").replaceChildren();
  const { model, model_error } = store.state;
  hint(model === "ready" ? "" : (WITHOUT_MODEL[model] ?? model_error));
  $("use-suggestion").hidden = model !== "ready";
  if (model !== "ready" || !grid.current) return;
  const request = store
    .getAfterEdits(`/api/segments/${grid.current}/suggestion`, () => request === arriving)
    .then(
      (answer) => request === arriving && draw(answer),
      (error) => request === arriving && hint(error.message),
    );
  arriving = request;
}

function hint(text) {
  $("suggestion").replaceChildren(make("span.hint", { dir: "ltr", lang: "en" }, text));
}

function draw(answer) {
  suggestion = answer;
  const word = (nodes, index) => {
    const doubtful = answer.words[index].confidence < DOUBTFUL;
    return make(
      `span.word${doubtful ? ".doubtful" : ""}`,
      { onmouseenter: () => point(index) },
      nodes,
    );
  };
  const spans = answer.words.map((each) => each.span);
  Object.assign($("suggestion"), grid.sides()[1]);
  $("suggestion").replaceChildren(...marked(answer.text, spans, word));
  expected = answer.text;
  if (store.rows.get(grid.current).status !== "translated") complete();
  refreshRepair();
}

/** The best match with its differences translated, if that is something new. */
export function refreshRepair() {
  const asked = suggestion;
  if (!asked) return;
  const draw = ({ text }) => {
    asked.repaired = text;
    if (asked !== suggestion || !text || text === asked.text) return;
    const label = { className: "key", ariaLabel: "Insert the repaired match" };
    const use = button("Ctrl+J", insertRepair, label);
    $("repair").replaceChildren(
      make("div.meta", {}, make("span.origin", {}, "Match 1, repaired"), use),
      make("p", grid.sides()[1], tagged(text)),
    );
  };
  get(`/api/segments/${grid.current}/repair`).then(draw);
}

/** Show a word's source words and its other translations. */
function point(index) {
  const word = suggestion?.words[index];
  if (!word) return;
  pointed = index;
  $("suggestion")
    .querySelectorAll(".word")
    .forEach((each, n) => each.classList.toggle("pointed", n === index));
  grid.markSource(word.sources, "pointed");
  const [source, target] = grid.sides();
  const rival = ([phrase, text]) => button(phrase, () => grid.field.replaceAll(text), target);
  $("word").replaceChildren(
    make("bdi", source, word.source_phrase),
    " → ",
    make("bdi", target, word.phrase),
    make(
      "span.hint",
      {},
      `${Math.round(100 * word.confidence)}% sure${word.rivals.length ? "; or" : ""}`,
    ),
    ...word.rivals.map(rival),
  );
}

async function insertWhenThere(name) {
  const number = grid.current;
  await arriving;
  if (number === grid.current && suggestion?.[name]) grid.field.replaceAll(suggestion[name]);
}

export const insert = () => insertWhenThere("text");
export const insertRepair = () => insertWhenThere("repaired");

/** One request at a time; what is typed meanwhile is asked about next. */
export async function complete() {
  const [number, text] = [grid.current, grid.field.text];
  const known = [expected, suggestion?.text].find((each) => each?.startsWith(text));
  grid.field.ghost = known ? known.slice(text.length) : "";
  const isWanted = !known && suggestion && grid.field.atEnd;
  grid.field.element.toggleAttribute("data-completing", Boolean(isWanted));
  if (!isWanted || completing) return;
  completing = true;
  const { rest } = await post(`/api/segments/${number}/completion`, { text }).catch(() => ({}));
  completing = false;
  if (rest === undefined || !suggestion) return;
  if (number === grid.current) expected = text + rest;
  complete();
}

$("use-suggestion").onclick = insert;
$("suggestion").onmouseleave = $("suggestion").onblur = markTerms;
$("suggestion").onfocus = () => point(Math.max(pointed, 0));
$("suggestion").onkeydown = (event) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (by) point(pointed + ($("suggestion").dir === "rtl" ? -by : by));
};
