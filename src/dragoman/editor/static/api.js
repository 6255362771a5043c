// Calls to the server. The token is in the address's fragment, which browsers send to nobody.

export const token = new URLSearchParams(location.hash.slice(1)).get("token") ?? "";
addEventListener("hashchange", () => location.reload());

export class Refusal extends Error {
  /** The status is 0 if there was no answer. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  get unreachable() {
    return this.status === 0 || this.status === 401;
  }
}

const PATIENCE_MS = 10_000;

/** The answer's JSON, or its bytes. `body` is a file, or anything else as JSON. */
export async function call(method, path, body, { patient = true } = {}) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const headers = { Authorization: `Bearer ${token}` };
  if (isJson) headers["Content-Type"] = "application/json";
  let response, answer;
  try {
    response = await fetch(path, {
      method,
      headers,
      body: isJson ? JSON.stringify(body) : body,
      signal: patient ? null : AbortSignal.timeout(PATIENCE_MS),
    });
    const kind = response.headers.get("Content-Type");
    answer = await (kind === "application/json" ? response.json() : response.blob());
  } catch {
    throw new Refusal(0, "Dragoman is not answering.");
  }
  if (!response.ok) throw new Refusal(response.status, answer.error ?? response.statusText);
  return answer;
}

export const get = (path, query = {}, options = {}) =>
  call("GET", `${path}?${new URLSearchParams(query)}`, undefined, options);
export const post = (path, body) => call("POST", path, body);
