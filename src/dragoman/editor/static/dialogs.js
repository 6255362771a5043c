import { $ } from "./dom.js";

/** Show a dialog's form with these values. Gives its values and `action`, or null if cancelled. */
export function ask(id, values = {}) {
  const dialog = $(id);
  const form = dialog.querySelector("form");
  for (const [name, value] of Object.entries(values)) form.elements[name].value = value;
  dialog.returnValue = "";
  dialog.showModal();
  form.querySelector(":invalid")?.focus();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      const action = dialog.returnValue;
      resolve(action ? { ...Object.fromEntries(new FormData(form)), action } : null);
    };
  });
}

for (const cancel of document.querySelectorAll("dialog .cancel")) {
  cancel.onclick = () => cancel.closest("dialog").close("");
}
