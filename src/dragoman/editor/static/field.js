// The box that a translation is typed in: plain text, tags as chips, and a grey continuation.

import { TAG, make, tagged } from "./dom.js";

const WORDS = new Intl.Segmenter(undefined, { granularity: "word" });
const LEADING_TAG = new RegExp(`^\\s*${TAG.source}`);
const PAUSE_MS = 700; // in typing, that ends a step of undo

export class Field {
  #past = [];
  #future = [];
  #known = "";
  #typedAt = 0;
  #selection = [0, 0];
  #composing = false;

  /** `onchange(text)` follows each edit, but not `reset`. */
  constructor(onchange) {
    this.onchange = onchange;
    this.element = make("div.field", {
      id: "field",
      contentEditable: "plaintext-only",
      role: "textbox",
      ariaMultiLine: "true",
      spellcheck: true,
    });
    const on = (name, listener) => this.element.addEventListener(name, listener);
    on("input", () => this.#typed());
    on("compositionstart", () => {
      this.#composing = true;
      this.ghost = "";
    });
    on("compositionend", () => {
      this.#composing = false;
      this.#typed();
    });
    on("blur", () => this.#readSelection());
    document.addEventListener("selectionchange", () => this.#readSelection());
  }

  get text() {
    return this.element.textContent;
  }

  get atEnd() {
    return this.#readSelection()[0] === this.text.length;
  }

  get ghost() {
    return this.element.dataset.ghost ?? "";
  }

  set ghost(text) {
    this.element.dataset.ghost = this.#composing ? "" : text;
  }

  /** Show another text, and forget the steps of undo. */
  reset(text) {
    this.#past = [];
    this.#future = [];
    this.ghost = "";
    this.#draw(text, text.length);
  }

  focus() {
    const [start, end] = this.#selection;
    this.element.focus({ preventScroll: true });
    this.#select(start, end);
  }

  replaceAll(text) {
    this.#edit(text, text.length);
  }

  insert(text) {
    const [start, end] = this.#readSelection();
    this.#edit(this.text.slice(0, start) + text + this.text.slice(end), start + text.length);
  }

  acceptWord() {
    const ghost = this.ghost;
    const start = ghost.length - ghost.trimStart().length;
    const word = WORDS.segment(ghost).containing(start)?.segment ?? "";
    const [marks] = ghost.slice(start + word.length).match(/^[.,;:!?…]*/);
    this.insert(ghost.match(LEADING_TAG)?.[0] ?? ghost.slice(0, start) + word + marks);
  }

  /** Returns whether there was typing to undo. */
  undo() {
    return this.#travel(this.#past, this.#future);
  }

  redo() {
    this.#travel(this.#future, this.#past);
  }

  #travel(from, to) {
    if (!from.length) return false;
    to.push(this.text);
    const text = from.pop();
    this.#typedAt = 0;
    this.#draw(text, text.length);
    this.onchange(text);
    return true;
  }

  #edit(text, caret) {
    this.#past.push(this.text);
    this.#future = [];
    this.#typedAt = 0;
    this.#draw(text, caret);
    this.focus();
    this.onchange(text);
  }

  #typed() {
    if (this.#composing || this.text === this.#known) return;
    if (Date.now() - this.#typedAt > PAUSE_MS) this.#past.push(this.#known);
    this.#typedAt = Date.now();
    this.#future = [];
    this.#known = this.text;
    // Browsers leave a line break in an emptied box, and a pasted tag arrives as text.
    const isStray = (node) => (node instanceof Text ? node.data.match(TAG) : !node.matches(".tag"));
    if ([...this.element.childNodes].some(isStray)) this.#draw(this.text, this.#readSelection()[1]);
    this.onchange(this.text);
  }

  #draw(text, caret) {
    const lastLine = text.endsWith("\n") ? [make("br")] : [];
    this.element.replaceChildren(...tagged(text), ...lastLine);
    this.#known = text;
    this.#selection = [caret, caret];
    if (document.activeElement === this.element) this.#select(caret, caret);
  }

  /** As offsets into the text. It is remembered while the focus is elsewhere. */
  #readSelection() {
    const selection = getSelection();
    const range = selection.rangeCount ? selection.getRangeAt(0) : null;
    if (range && this.element.contains(range.commonAncestorContainer)) {
      const before = new Range();
      before.setStart(this.element, 0);
      before.setEnd(range.startContainer, range.startOffset);
      const start = before.toString().length;
      this.#selection = [start, start + range.toString().length];
    }
    return this.#selection;
  }

  #select(start, end) {
    getSelection().setBaseAndExtent(...this.#position(start), ...this.#position(end));
  }

  #position(offset) {
    for (const node of this.element.childNodes) {
      if (node instanceof Text && offset <= node.length) return [node, Math.max(offset, 0)];
      offset -= node.textContent.length;
    }
    return [this.element, this.element.childNodes.length];
  }
}
