// Beside the current segment: fuzzy matches, glossary terms and the concordance.

import { call, post } from "./api.js";
import { ask } from "./dialogs.js";
import { $, button, make, marked, tagged } from "./dom.js";
import * as grid from "./grid.js";
import { say } from "./notices.js";
import * as store from "./store.js";

const CHANGES = { same: "span", removed: "del", added: "ins" };

let matches = [];
let terms = [];
let arriving = Promise.resolve();
let selected = {}; // the latest text selected in the current source and target
let searches = 0;

const hint = (text) => make("p.hint", {}, text);
const orHint = (elements, text) => (elements.length ? elements : [hint(text)]);

export function refresh() {
  [matches, terms, selected] = [[], [], {}];
  $("matches").replaceChildren();
  $("terms").replaceChildren();
  arriving = Promise.resolve();
  if (!grid.current) return;
  const request = store
    .getAfterEdits(`/api/segments/${grid.current}/references`, () => request === arriving)
    .then((answer) => request === arriving && draw(answer));
  arriving = request;
}

function draw(answer) {
  [matches, terms] = [answer.matches ?? [], answer.terms];
  const nothing = answer.matches ? "Nothing like this in the memory." : "Reading the memories…";
  $("matches").replaceChildren(...orHint(matches.map(matchCard), nothing));
  $("terms").replaceChildren(...orHint(terms.map(termLine), "No terms in this segment."));
  if (terms.length) markTerms();
}

export function markTerms() {
  const spans = terms.map((term) => term.span);
  grid.markSource(spans, "term");
}

function matchCard(match, index) {
  const [source, target] = grid.sides();
  const { stems, words, verbatim } = match.scores;
  const percent = make(
    `span.percent${match.exact ? ".exact" : verbatim >= 75 ? ".close" : ""}`,
    { title: `Stems ${stems}%, words ${words}%, verbatim ${verbatim}%` },
    match.exact ? "Exact" : `${stems}/${words}/${verbatim}%`,
  );
  const use = button(`Ctrl+${index + 1}`, () => insertMatch(index), {
    className: "key",
    ariaLabel: `Insert match ${index + 1}`,
  });
  const cautions = match.cautions.map((name) =>
    make("span.caution", { title: `A ${name} differs` }, `${name}!`),
  );
  return make(
    "article.card",
    { ondblclick: () => insertMatch(index) },
    make("div.meta", {}, percent, cautions, origin(match), use),
    make(
      "p.was",
      source,
      match.diff.map(([kind, text]) => make(CHANGES[kind], {}, tagged(text))),
    ),
    make("p", target, tagged(match.target)),
  );
}

function origin(entry) {
  const name = entry.origin === "project" ? "this project" : entry.origin.replace(/^tm\//, "");
  const label = { className: "quiet", ariaLabel: `Edit or delete the entry ${entry.source}` };
  return [
    make("span.origin", { title: name }, name),
    button("Edit", () => editEntry(entry), label),
  ];
}

function termLine(term) {
  const [source, target] = grid.sides();
  const use = button(term.target, () => grid.field.insert(term.target), {
    ...target,
    title: "Insert",
  });
  const comment = make("span.hint", { dir: "auto" }, term.comment);
  return make(
    "div.term-line",
    {},
    make("bdi", source, term.source),
    "→",
    term.target && use,
    comment,
  );
}

export async function insertMatch(index) {
  const number = grid.current;
  await arriving;
  if (number !== grid.current) return;
  if (matches[index]) grid.field.replaceAll(matches[index].target);
  else say(`There is no match ${index + 1}.`);
}

async function editEntry({ id, source, target }) {
  const answer = await ask("entry-dialog", { source, target });
  if (!answer) return;
  const replacement = answer.action === "delete" ? null : answer.target;
  grid.untouch();
  const request = () => call("PUT", `/api/entries/${id}`, { source, target, replacement });
  await store.change(request, grid.current);
  say(replacement === null ? "The entry is deleted." : "The entry is changed.");
  grid.hooks.entered();
  await search();
}

export async function addTerm() {
  noteSelection(); // a quick key can come before the selection's event
  const term = await ask("term-dialog", { source: "", target: "", comment: "", ...selected });
  if (!term) return;
  await store.change(() => post("/api/terms", term));
  say(`“${term.source}” is in the glossary.`);
  grid.hooks.entered();
}

/** Look up the selection, if there is one. */
export function concordance() {
  noteSelection();
  const text = getSelection().toString().trim();
  if (text) {
    $("concordance-text").value = text;
    $("concordance-side").value = text === selected.target ? "target" : "source";
    search();
  }
  $("concordance-text").focus();
  $("concordance-text").select();
}

async function search() {
  const [text, turn] = [$("concordance-text").value.trim(), ++searches];
  const in_target = $("concordance-side").value === "target";
  const hits = text ? await post("/api/concordance", { text, in_target }) : null;
  if (turn !== searches) return;
  const [source, target] = grid.sides();
  const card = (hit) =>
    make(
      "article.card",
      {},
      make("div.meta", {}, origin(hit)),
      make("p.was", source, marked(hit.source, hit.source_spans)),
      make("p", target, marked(hit.target, hit.target_spans)),
    );
  $("hits").replaceChildren(...(hits ? orHint(hits.map(card), "Not in the memory.") : []));
}

function noteSelection() {
  const selection = getSelection();
  const text = selection.toString().trim();
  if (!text) return;
  if (grid.field.element.contains(selection.anchorNode)) selected.target = text;
  else if (selection.anchorNode?.parentElement.closest(".source")) selected.source = text;
}

document.addEventListener("selectionchange", noteSelection);

$("add-term").onclick = addTerm;
$("concordance-side").onchange = search;
// The first search builds an index, which can be done while the phrase is typed.
$("concordance-text").addEventListener("focus", () => post("/api/concordance", { text: "" }), {
  once: true,
});
$("concordance-text").oninput = (event) => event.target.value || search();
$("concordance").onsubmit = (event) => {
  event.preventDefault();
  search();
};
