// Joins the parts of the editor, and starts it.

import * as actions from "./actions.js";
import { post } from "./api.js";
import { ask } from "./dialogs.js";
import { $, count } from "./dom.js";
import * as grid from "./grid.js";
import "./keys.js";
import { drawFiles } from "./overview.js";
import * as references from "./references.js";
import * as store from "./store.js";
import * as suggestion from "./suggestion.js";

const SEARCH_PAUSE_MS = 200;
let searchTimer;
let addedFile; // to go to, once the segments are renumbered

const placeKey = () => `dragoman ${store.state.id} place`;
const segmentAsked = () => Number($("search").value.match(/^#(\d+)$/)?.[1]);

function filterOnPage(file = grid.filter.file) {
  const text = segmentAsked() ? "" : $("search").value;
  return { file, text, status: $("status").value || null, match_case: $("match-case").checked };
}

function search(focus = false) {
  clearTimeout(searchTimer);
  if (focus && segmentAsked()) return grid.show({}, segmentAsked());
  return grid.show(filterOnPage(), grid.current, { focus });
}

async function showFirstOpen(filter, file) {
  const [number] = await post("/api/numbers", { file, status: "open" });
  await grid.show(filter, number ?? store.state.files.find((each) => each.name === file)?.first);
}

const drawFileList = () => drawFiles((file) => showFirstOpen({ ...filterOnPage(), file }, file));

async function addFiles(folder, files) {
  const first = await actions.addFiles(folder, files);
  if (!first || folder !== "sources") return store.sync();
  addedFile = first;
  await store.sync();
  await showFirstOpen({}, first).finally(() => (addedFile = undefined));
}

grid.hooks.typed = suggestion.complete;
grid.hooks.entered = () => {
  const row = store.rows.get(grid.current);
  const { text = "", status } = grid.filter;
  if (document.activeElement !== $("search")) $("search").value = text;
  $("status").value = status ?? "";
  $("found").textContent = text || status ? count(grid.numbers.length, "segment") : "";
  $("note").disabled = !row;
  if (document.activeElement !== $("note")) {
    $("note").value = store.edits.get(grid.current)?.note ?? row?.note ?? "";
  }
  $("comment").textContent = row?.comment ?? "";
  if (row) localStorage.setItem(placeKey(), row.number);
  drawFileList();
  suggestion.refresh();
  references.refresh();
};

store.on("renumbered", () => {
  const place = Number(localStorage.getItem(placeKey()));
  if (addedFile) return;
  if (place) grid.show({}, place);
  else showFirstOpen({});
});

store.on("state", (before) => {
  drawFileList();
  if (!before) return;
  const { memory_ready, model, outcome } = store.state;
  if (memory_ready !== before.memory_ready) {
    references.refresh();
    suggestion.refreshRepair();
  }
  if (model !== before.model || outcome?.number !== before.outcome?.number) suggestion.refresh();
});

$("search").oninput = () => {
  clearTimeout(searchTimer);
  searchTimer = setTimeout(search, SEARCH_PAUSE_MS);
};
$("status").onchange = $("match-case").onchange = () => search();
$("filters").onsubmit = (event) => {
  event.preventDefault();
  search(true);
};
$("show-replace").onclick = () => {
  $("replace").hidden = !$("replace").hidden;
  $("show-replace").ariaExpanded = String(!$("replace").hidden);
  if (!$("replace").hidden) actions.focusOn($("search").value ? "replacement" : "search");
};
$("replace").onsubmit = (event) => {
  event.preventDefault();
  actions.replaceAll(filterOnPage(), $("replacement").value);
};

let noted; // the segment whose note has the focus
$("note").onfocus = () => (noted = grid.current);
$("note").onchange = () => store.edit(noted, { note: $("note").value });
$("note").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  grid.field.focus();
};

for (const folder of ["sources", "memories"]) {
  $(`add-${folder}`).onclick = () => $(folder).click();
  $(folder).onchange = () => {
    addFiles(folder, [...$(folder).files]);
    $(folder).value = "";
  };
}
$("add-first").onclick = () => $("sources").click();
$("undo").onclick = actions.undo;
$("train").onclick = () => actions.start("train");
$("pretranslate").onclick = () => actions.start("pretranslate");
$("generate").onclick = actions.generate;
$("download").onclick = actions.download;
$("theme").onclick = actions.switchTheme;
$("help").onclick = () => ask("keys-dialog");

const theme = localStorage.getItem("dragoman theme");
if (theme) document.documentElement.dataset.theme = theme;
store.sync();
