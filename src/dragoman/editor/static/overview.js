// The project as a whole: progress, files, running jobs, and whether all is saved.

import { $, button, count, languageName, make } from "./dom.js";
import * as grid from "./grid.js";
import { say, warn } from "./notices.js";
import * as store from "./store.js";

const AWAY = {
  0: "Dragoman is not answering. What you type is kept in this browser; start it again to save it.",
  401: "This address has expired. Open the one that “dragoman edit” printed; what you typed is kept.",
};

let filesDrawn = "";

/** `choose(name)` shows one file, or all of them. */
export function drawFiles(choose) {
  const { files, total, translated } = store.state;
  const wanted = JSON.stringify([files, grid.filter.file]);
  if (wanted === filesDrawn) return;
  filesDrawn = wanted;
  const item = (file, label) => {
    const done = file.total ? `${file.translated}/${file.total}` : "no text";
    const parts = [
      make("span.name", { title: label }, label),
      make("span.hint", {}, done),
      make("progress", { max: file.total || 1, value: file.translated, ariaHidden: "true" }),
    ];
    const ariaCurrent = file.name === grid.filter.file ? "true" : null;
    return make(
      "li",
      {},
      button(parts, () => choose(file.name), { ariaCurrent }),
    );
  };
  const focused = [...$("files").querySelectorAll("button")].indexOf(document.activeElement);
  $("files").replaceChildren(
    item({ total, translated }, "All files"),
    ...files.map((file) => item(file, file.name)),
  );
  $("files").querySelectorAll("button")[focused]?.focus();
}

function drawState(before) {
  const { name, languages, total, translated, job, outcome, model } = store.state;
  document.title = `${name} – Dragoman`;
  $("name").textContent = name;
  $("languages").textContent = languages.map(languageName).join(" → ");
  Object.assign($("progress"), { max: total || 1, value: translated });
  $("done").textContent = `${translated.toLocaleString("en")} of ${count(total, "segment")}`;
  $("train").textContent = model === "none" ? "Train a model" : "Retrain";
  $("train").disabled = $("pretranslate").disabled = Boolean(job);
  $("undo").disabled = !store.undoable.length;
  $("job").hidden = !job;
  if (job) {
    $("job-stage").textContent = `${job.stage}…`;
    if (job.share === null) $("job-progress").removeAttribute("value");
    else $("job-progress").value = job.share;
  }
  if (before && outcome && outcome.number !== before.outcome?.number) {
    (outcome.failed ? warn : say)(outcome.message);
  }
}

function drawSaved() {
  if (!store.state) return;
  const conflicts = [...store.edits].filter(([, edit]) => edit.conflict).map(([number]) => number);
  const waiting = $("away").hidden ? "Saving…" : `${count(store.edits.size, "segment")} not saved`;
  $("saved").textContent = conflicts.length ? "Not saved" : store.edits.size ? waiting : "Saved";
  $("conflicts").hidden = !conflicts.length;
  $("conflict-text").textContent = `Segment ${conflicts.join(", ")} was changed in another tab.`;
  $("show-conflict").onclick = () => grid.go(conflicts[0]);
}

store.on("state", drawState);
store.on("row", drawSaved);
store.on("reach", (error) => {
  $("away").hidden = !error;
  if (error && $("away").textContent !== AWAY[error.status])
    $("away").textContent = AWAY[error.status];
  drawSaved();
});
addEventListener("beforeunload", (event) => store.edits.size && event.preventDefault());
