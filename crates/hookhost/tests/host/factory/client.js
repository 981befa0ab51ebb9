// Makes the same calls on any client, so that the host's can be held against the SDK's.

/** The dotted name of every method, own or inherited. */
export function methodNames(group) {
  const keys = [...Object.keys(group), ...Object.getOwnPropertyNames(Object.getPrototypeOf(group))];
  return keys
    .filter((key) => key !== "constructor" && key !== "_client")
    .flatMap((key) => (typeof group[key] === "function" ? key : methodNames(group[key]).map((name) => `${key}.${name}`)))
    .sort();
}

/** What each method asks of `fetch`. */
export async function requests(client) {
  const seen = {};
  for (const name of methodNames(client).filter((name) => name !== "app.log")) {
    const keys = name.split(".");
    const group = keys.slice(0, -1).reduce((parent, key) => parent[key], client);
    const fetch = async (request) => {
      seen[name] = `${request.method} ${request.url}`;
      return Response.json(true);
    };
    const path = { id: "a/b c", messageID: "m", name: "n", permissionID: "p" };
    await group[keys.at(-1)]({ path, query: { limit: 1, text: "x&y", absent: undefined }, fetch });
  }
  return seen;
}

/** How each kind of answer comes out. */
export async function outcomes(client) {
  const answers = [
    () => Response.json({ id: 1 }),
    () => new Response(null, { status: 204 }),
    () => Response.json({ name: "NotFound", data: { message: "no such session" } }, { status: 404 }),
    () => new Response("plain", { status: 500 }),
  ];
  const seen = [];
  for (const fetch of answers) {
    for (const options of [{}, { responseStyle: "data" }, { throwOnError: true }]) {
      seen.push(
        await client.session.list({ ...options, fetch }).then(
          (result) => (result?.request ? { ...result, request: result.request.url, response: result.response.status } : [result]),
          (error) => [error instanceof Error, error.message, error.cause],
        ),
      );
    }
  }
  return seen;
}
