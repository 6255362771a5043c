// The page for trying `dragoman serve`.

import { get, post } from "./api.js";
import { $, languageName, make, written } from "./dom.js";

const TYPING_PAUSE_MS = 200;
let timer;

const say = (message) => ($("message").textContent = message);
addEventListener("unhandledrejection", (event) => say(event.reason.message));

const [source, target] = (await get("/languages")).map((language) => language.code);
for (const [side, code] of Object.entries({ source, target })) {
  $(`${side}-name`).textContent = languageName(code);
  Object.assign($(side), written(code));
}

async function translate() {
  const q = $("source").value;
  const { translatedText } = await post("/translate", { q, source, target });
  if (q !== $("source").value) return;
  $("target").value = translatedText;
  $("learn").disabled = true;
  say(q && "To teach the model, correct the translation of one sentence.");
}

$("source").oninput = () => {
  clearTimeout(timer);
  timer = setTimeout(translate, TYPING_PAUSE_MS);
};
$("target").oninput = () => ($("learn").disabled = false);
$("learn").onclick = async () => {
  const { id } = await post("/learn", { source: $("source").value, correction: $("target").value });
  $("learn").disabled = true;
  say(`Learnt, as lesson ${id}.`);
};
if ($("source").value) translate();

const { paths, components } = await get("/openapi.json");
const withCode = (text) =>
  text.split("`").map((part, n) => (n % 2 ? make("code", {}, part) : part));
for (const [path, methods] of Object.entries(paths)) {
  for (const [method, { description, requestBody }] of Object.entries(methods)) {
    const schema = requestBody?.content["application/json"].schema ?? {};
    const { properties = {} } = components.schemas[schema.$ref?.split("/").pop()] ?? schema;
    const fields = Object.entries(properties).map(([name, field]) => [
      make("dt", {}, make("code", {}, name)),
      make("dd", {}, field.description),
    ]);
    const title = make("h3", {}, `${method.toUpperCase()} ${path}`);
    $("calls").append(
      make("article", {}, title, make("p", {}, withCode(description)), make("dl", {}, fields)),
    );
  }
}
