// The `routes` option of `Bun.serve`.

/** @typedef {(request: Request, server: unknown) => unknown} Handler */

/** A fixed segment beats a parameter, and a parameter beats a wildcard. @param {string} segment */
const rank = (segment) => (segment === "*" ? 2 : segment.startsWith(":") ? 1 : 0);

/** @param {string} text */
function decode(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/**
 * @param {string[]} pattern
 * @param {string[]} path
 */
function parameters(pattern, path) {
  /** @type {Record<string, string>} */
  const found = {};
  for (const [index, segment] of pattern.entries()) {
    if (index >= path.length) return undefined;
    if (segment === "*") return found;
    if (rank(segment) === 1 && path[index]) found[segment.slice(1)] = decode(path[index]);
    else if (segment !== path[index]) return undefined;
  }
  return pattern.length === path.length ? found : undefined;
}

/**
 * @param {any} target
 * @returns {Handler}
 */
function handlerFor(target) {
  if (target instanceof Blob) return () => new Response(target);
  if (!(target instanceof Response)) return target;
  /** @type {Promise<ArrayBuffer> | undefined} */
  let body;
  return async () => new Response(target.body && (await (body ??= target.clone().arrayBuffer())), target);
}

/**
 * @param {Record<string, any>} routes
 * @returns {(request: Request) => Handler | undefined} Finds the handler for a request, and sets its `params`.
 */
export function compileRoutes(routes) {
  const table = Object.entries(routes).flatMap(([path, target]) => {
    const pattern = path.split("/");
    const byMethod = target?.constructor === Object ? Object.entries(target) : [[undefined, target]];
    return byMethod.map(([method, each]) => ({
      pattern,
      method,
      handler: handlerFor(each),
      order: pattern.map(rank).join(""),
    }));
  });
  table.sort((a, b) => (a.order < b.order ? -1 : Number(a.order > b.order)));
  return (request) => {
    const path = new URL(request.url).pathname.split("/");
    for (const { pattern, method = request.method, handler } of table) {
      const params = method === request.method && parameters(pattern, path);
      if (!params) continue;
      Object.assign(request, { params });
      return handler || undefined;
    }
    return undefined;
  };
}
