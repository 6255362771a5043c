// What the buttons and keys do to the project.

import { call, post } from "./api.js";
import { $, TAG, count, make } from "./dom.js";
import * as grid from "./grid.js";
import { say, warn } from "./notices.js";
import * as store from "./store.js";

/** Confirming an empty box clears the segment or, `only_here`, leaves it out of the target. */
export async function confirm(only_here = false) {
  const isUntouched = !grid.field.text && store.rows.get(grid.current).status === "untranslated";
  if (isUntouched && grid.field.ghost) say("Skipped. Tab and Ctrl+M take the suggestion.");
  const ticket = crypto.randomUUID();
  store.edit(grid.current, { text: grid.field.text, confirm: true, only_here, ticket });
  grid.untouch();
  grid.field.reset(grid.field.text);
  // Repetitions are filled at once. Other news can wait, and lets the next suggestion go first.
  if (store.rows.get(grid.current).occurrences > 1) store.sync();
  else store.save();
  await null; // the request leaves now, and the server saves while the page is laid out
  await grid.advance();
}

export async function undo() {
  grid.untouch();
  await store.sync();
  const last = store.undoable.pop();
  if (!last) return say("There is nothing to undo.");
  await store.change(() => post("/api/undo", last));
  if (last.number) await grid.go(last.number);
  say("Undone.");
}

export function insertNextTag() {
  const present = grid.field.text.match(TAG) ?? [];
  const isMissing = (tag) => !present.includes(tag) || !present.splice(present.indexOf(tag), 1);
  const next = store.rows.get(grid.current).source.match(TAG)?.find(isMissing);
  if (next) grid.field.insert(next);
  else say("No tag is missing.");
}

export function copySource() {
  grid.field.replaceAll(store.rows.get(grid.current).source);
}

export async function replaceAll(filter, replacement) {
  if (!filter.text) return say("Type what to replace in the search box.");
  grid.untouch();
  const request = () => post("/api/replace", { filter, replacement });
  const { replaced } = await store.change(request, grid.current);
  say(`Replaced in ${count(replaced, "segment")}.`);
}

/** `folder` is `sources` or `memories`. Returns the name of the first file that was added. */
export async function addFiles(folder, files) {
  const added = [];
  for (const file of files) {
    say(`Reading ${file.name}…`);
    const path = `/api/files/${folder}?${new URLSearchParams({ name: file.name })}`;
    await store.sync();
    await call("POST", path, file).then(
      () => added.push(file.name),
      (error) => warn(`${file.name} was not added. ${error.message}`),
    );
  }
  say(added.length ? `Added ${added.join(", ")}.` : "");
  return added[0];
}

export async function generate() {
  const { files, folder, untranslated, wrong_tags } = await store.change(() =>
    post("/api/generate"),
  );
  const left = untranslated ? ` Still untranslated: ${count(untranslated, "segment")}.` : "";
  say(`Wrote ${count(files, "file")} to ${folder}.${left}`);
  if (wrong_tags) warn(`Tags are wrong in ${count(wrong_tags, "segment")}. Filter by “Problems”.`);
}

export async function download() {
  const archive = await store.change(() => post("/api/download"));
  const href = URL.createObjectURL(archive);
  make("a", { href, download: `${store.state.name}-targets.zip` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const start = (job) => store.change(() => post(`/api/jobs/${job}`));

export function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  localStorage.setItem("dragoman theme", root.dataset.theme);
}

export function focusOn(id) {
  $(id).focus();
  $(id).select?.();
}
