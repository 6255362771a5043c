// The page's copy of the project, and the edits that the server has yet to save.
//
// Every exchange that reads or writes segments takes its turn, so an old answer never replaces a
// newer one. An edit stays in the browser's storage until the server has it on disk.

import { call, get, post } from "./api.js";
import { warn } from "./notices.js";

const TYPING_PAUSE_MS = 300;
const POLL_MS = { idle: 1500, busy: 300 };

export const rows = new Map(); // by number
/**
 * By number: `{file, source, version}`, with any of
 * `text, note, confirm, only_here, ticket, conflict`.
 */
export const edits = new Map();
/** What this tab can take back: `{revision, number}`, the latest last. */
export const undoable = [];
export let state = null;

const events = new EventTarget();
let lastTurn = Promise.resolve();
let lastSave = lastTurn;
let saveTimer, pollTimer;

/** Events: `state` (the one before), `row` (number, changed elsewhere), `renumbered`, `reach`. */
export const on = (name, listener) =>
  events.addEventListener(name, (event) => listener(...event.detail));
const emit = (name, ...detail) => events.dispatchEvent(new CustomEvent(name, { detail }));

function inTurn(task) {
  const turn = lastTurn.then(task);
  lastTurn = turn.catch(() => {});
  return turn;
}

/** Get what must reflect the edits sent so far, or null if it is no longer wanted by then. */
export function getAfterEdits(path, isWanted) {
  const later = () => lastSave.then(() => (isWanted() ? get(path) : null));
  const [only, ...others] = edits.values();
  // The server holds the answer until it has saved the edit with this ticket.
  return only?.ticket && !others.length ? get(path, { after: only.ticket }).catch(later) : later();
}

export const textOf = (number) => edits.get(number)?.text ?? rows.get(number).target;

export const load = (numbers) => inTurn(() => read(numbers.filter((each) => !rows.has(each))));

async function read(numbers) {
  for (const row of numbers.length ? await post("/api/segments", numbers) : []) {
    const before = rows.get(row.number);
    rows.set(row.number, row);
    if (before) emit("row", row.number, before.version !== row.version);
  }
}

export function edit(number, fields) {
  const { file, source, version } = rows.get(number);
  keep(number, { file, source, version, ...edits.get(number), ...fields });
  clearTimeout(saveTimer);
  saveTimer = setTimeout(sync, TYPING_PAUSE_MS);
}

/** Settle a conflict. */
export function resolve(number, keepMine) {
  const { version } = rows.get(number);
  keep(number, keepMine ? { ...edits.get(number), version, conflict: false } : null);
  sync();
}

const storagePrefix = () => `dragoman ${state.id} edit `;

function keep(number, entry) {
  if (entry) edits.set(number, entry);
  else edits.delete(number);
  emit("row", number, false);
  if (entry) localStorage.setItem(storagePrefix() + number, JSON.stringify(entry));
  else localStorage.removeItem(storagePrefix() + number);
}

/** Save the edits. If that fails, the sync that follows every edit tries again and reports it. */
export function save() {
  const saving = inTurn(saveEdits);
  lastSave = lastTurn;
  return saving;
}

/** Save the edits, and catch up with the server. */
export function sync() {
  const saving = save();
  return inTurn(async () => {
    clearTimeout(pollTimer);
    try {
      await saving;
      await poll();
      emit("reach", null);
    } catch (error) {
      if (!error.unreachable) throw error;
      emit("reach", error);
    } finally {
      const busy = state && (state.job || !state.memory_ready || state.model === "loading");
      pollTimer = setTimeout(sync, busy ? POLL_MS.busy : POLL_MS.idle);
    }
  });
}

/** Run a request that changes the project, between two syncs. */
export async function change(request, number) {
  await sync();
  const answer = await request();
  if (answer.revision) undoable.push({ revision: answer.revision, number });
  await sync();
  return answer;
}

async function saveEdits() {
  for (const number of [...edits.keys()]) {
    const sent = edits.get(number);
    if (!sent || sent.conflict) continue;
    try {
      const answer = await call("PUT", `/api/segments/${number}`, sent, { patient: false });
      undoable.push(...answer.revisions.map((revision) => ({ revision, number })));
      rows.set(number, answer.segment);
      const latest = edits.get(number);
      keep(number, latest && latest !== sent && { ...latest, version: answer.segment.version });
    } catch (error) {
      if (error.unreachable) throw error;
      if (error.status !== 409) warn(`Segment ${number} is not saved: ${error.message}`);
      // A confirmation that is refused is tried again as a draft.
      const next = error.status === 409 ? { conflict: true } : { confirm: false };
      if (edits.has(number)) keep(number, { ...edits.get(number), ...next });
    }
  }
}

async function poll() {
  const before = state;
  const latest = await get("/api/state", { since: before?.clock ?? -1 }, { patient: false });
  if (before?.numbering === latest.numbering) {
    await read(latest.changed.filter((number) => rows.has(number)));
    state = latest;
  } else {
    state = latest;
    await recoverEdits();
    rows.clear();
    undoable.length = 0;
    emit("renumbered");
  }
  emit("state", before);
}

/** Find the segments of the stored edits, which may have other numbers now. */
async function recoverEdits() {
  const found = new Map();
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(storagePrefix()));
  for (const key of keys) {
    const entry = JSON.parse(localStorage.getItem(key));
    const was = Number(key.slice(storagePrefix().length));
    const numbers = await post("/api/numbers", { file: entry.file, source: entry.source });
    if (numbers.length) found.set(numbers.includes(was) ? was : numbers[0], entry);
    else warn(`“${entry.source}” has left the project. You had typed: ${entry.text ?? entry.note}`);
  }
  keys.forEach((key) => localStorage.removeItem(key));
  edits.clear();
  found.forEach((entry, number) => keep(number, { ...entry, conflict: false }));
  if (found.size) sync();
}
