// What the page tells the translator.

import { Refusal } from "./api.js";
import { $, button, make } from "./dom.js";

const SHOWN_MS = 6000;
let timer;

export function say(message) {
  $("message").textContent = message;
  clearTimeout(timer);
  timer = setTimeout(() => ($("message").textContent = ""), SHOWN_MS);
}

/** Stays until it is dismissed. */
export function warn(message) {
  if ([...$("warnings").children].some((each) => each.firstChild.textContent === message)) return;
  const warning = make("div.banner", {}, make("span", {}, message));
  warning.append(button("Dismiss", () => warning.remove()));
  $("warnings").append(warning);
}

// So that an action need not catch what the server refuses. An absent server has its own banner.
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Refusal)) return;
  event.preventDefault();
  if (event.reason.unreachable) say(event.reason.message);
  else warn(event.reason.message);
});
