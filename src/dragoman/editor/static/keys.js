// The keyboard. One table gives both the bindings and the help.

import * as actions from "./actions.js";
import { ask } from "./dialogs.js";
import { $, make } from "./dom.js";
import * as grid from "./grid.js";
import * as references from "./references.js";
import * as suggestion from "./suggestion.js";

const { field } = grid;
const DIGITS = [1, 2, 3, 4, 5];

function undo(event) {
  if (!field.undo() && !event.repeat) actions.undo();
}

function acceptWord() {
  if (!field.ghost || !field.atEnd) return false;
  field.acceptWord();
}

function leave() {
  if (document.activeElement === field.element) field.ghost = "";
  else field.focus();
}

// Keys, where they work, what the help says, and the action. One that returns false lets the key by.
const BINDINGS = [
  [
    ["Enter", "Ctrl+Enter"],
    "field",
    "Confirm, and go to the next open segment",
    () => actions.confirm(),
  ],
  [["Ctrl+Shift+Enter"], "field", "Confirm for this place only", () => actions.confirm(true)],
  [["Shift+Enter"], "field", "Break the line", () => field.insert("\n")],
  [["Tab"], "field", "Accept a word of the grey continuation", acceptWord],
  [["Escape"], "segment", "Hide the continuation, or return to the translation", leave],
  [["Ctrl+M"], "segment", "Insert the machine suggestion", suggestion.insert],
  [
    DIGITS.map((n) => `Ctrl+${n}`),
    "segment",
    "Insert a match",
    (_, n) => references.insertMatch(n),
  ],
  [["Ctrl+J"], "segment", "Insert the repaired match", suggestion.insertRepair],
  [["Ctrl+,"], "segment", "Insert the next tag", actions.insertNextTag],
  [["Ctrl+I"], "segment", "Insert the source", actions.copySource],
  [["Ctrl+Z"], "field", "Undo typing, and then confirmations", undo],
  [["Ctrl+Y", "Ctrl+Shift+Z"], "field", "Redo typing", () => field.redo()],
  [["Ctrl+ArrowDown", "PageDown"], "segment", "Next segment", () => grid.step(1)],
  [["Ctrl+ArrowUp", "PageUp"], "segment", "Previous segment", () => grid.step(-1)],
  [["Ctrl+U"], "segment", "Next open segment", grid.advance],
  [
    ["Ctrl+."],
    "segment",
    "Look into the suggestion, with ← and →",
    () => actions.focusOn("suggestion"),
  ],
  [["Ctrl+E"], "segment", "Write a note", () => actions.focusOn("note")],
  [["Ctrl+G"], "page", "Add the selection to the glossary", references.addTerm],
  [["Ctrl+K"], "page", "Look the selection up in the concordance", references.concordance],
  [["Ctrl+F"], "page", "Search; #12 and Enter goes to segment 12", () => actions.focusOn("search")],
  [["Ctrl+H"], "page", "Replace", () => $("show-replace").click()],
  [["Ctrl+O"], "page", "Add documents", () => $("sources").click()],
  [["Ctrl+D"], "page", "Generate the targets", actions.generate],
  [["F1"], "page", "Show these keys", () => ask("keys-dialog")],
];

/** Command counts as Ctrl. Digits, and letters of other scripts, go by their place on the keyboard. */
function nameOf(event) {
  const [, digit, letter] = event.code.match(/^(?:Digit(\d)|Key([A-Z]))$/) ?? [];
  const isLatin = /^[ -~]+$/.test(event.key);
  const key = digit ?? (isLatin ? event.key.replace(/^[a-z]$/, (c) => c.toUpperCase()) : letter);
  const held = [
    (event.ctrlKey || event.metaKey) && "Ctrl",
    event.altKey && "Alt",
    event.shiftKey && "Shift",
  ];
  return [...held, key].filter(Boolean).join("+");
}

addEventListener("keydown", (event) => {
  // Safari reports the key that ends a composition only by its code, 229.
  if (event.isComposing || event.keyCode === 229 || document.querySelector("dialog[open]")) return;
  const name = nameOf(event);
  const [keys, where, , action] = BINDINGS.find(([keys]) => keys.includes(name)) ?? [];
  const applies = { page: true, segment: grid.current, field: event.target === field.element };
  if (applies[where] && action(event, keys.indexOf(name)) !== false) event.preventDefault();
});

$("keys").append(
  ...BINDINGS.flatMap(([keys, , help]) => {
    const shown = keys.length > 2 ? [`${keys[0]} … ${keys.length}`] : keys;
    const caps = shown.map((key) => make("kbd", {}, key.replace("Arrow", "")));
    return [make("dt", {}, caps), make("dd", {}, help)];
  }),
);
