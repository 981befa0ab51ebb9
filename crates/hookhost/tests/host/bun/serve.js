import { failure } from "./observe.js";

const LOCAL = { port: 0, hostname: "127.0.0.1" };

async function withServer(options, use) {
  const server = Bun.serve({ ...LOCAL, ...options });
  const ask = async (path, init) => {
    const response = await fetch(new URL(path, server.url), init);
    return [response.status, await response.text()];
  };
  try {
    return await use(ask, server);
  } finally {
    server.stop(true);
  }
}

const next = (socket, event) => new Promise((done) => socket.addEventListener(event, done, { once: true }));

export default {
  "the port is known at once": () =>
    withServer({ fetch: () => new Response() }, (_, { port, hostname, url, address }) => [
      port > 0,
      hostname,
      url.href === `http://127.0.0.1:${port}/`,
      address.family,
    ]),
  "requests reach fetch": () =>
    withServer(
      {
        fetch: async (request, server) =>
          Response.json(
            [
              request.method,
              new URL(request.url).search,
              request.headers.get("x-a"),
              server.requestIP(request).address,
              server.pendingRequests,
              await request.text(),
            ],
            { status: 201 },
          ),
      },
      (ask) => ask("/?q=1", { method: "POST", body: "body", headers: { "x-a": "b" } }),
    ),
  async routes() {
    await Bun.write("page.html", "<p>");
    const echo = (name) => (request) => Response.json([name, request.params]);
    const routes = {
      "/api/*": echo("wildcard"),
      "/api/:id": echo("parameter"),
      "/api/me": echo("exact"),
      "/api/:id/posts/:post": echo("two"),
      "/fixed": new Response("fixed", { status: 202 }),
      "/file": () => new Response(Bun.file("page.html")),
      "/method": { POST: echo("post") },
    };
    const paths = [
      "/api/me",
      "/api/a%20b",
      "/api/1/posts/2",
      "/api/1/2",
      "/api/",
      "/api",
      "/fixed",
      "/fixed",
      "/file",
      "/method",
      "/other",
    ];
    return withServer({ routes, fetch: () => new Response("fallback", { status: 404 }) }, (ask) =>
      Promise.all([...paths.map((path) => ask(path)), ask("/method", { method: "POST" })]),
    );
  },
  "routes alone": () => withServer({ routes: { "/": new Response("home") } }, (ask) => ask("/other")),
  "the error handler": () =>
    withServer(
      {
        fetch: () => Promise.reject(new Error("broken")),
        error: (error) => new Response(error.message, { status: 503 }),
      },
      (ask) => ask("/"),
    ),
  "a streamed body": () =>
    withServer({ fetch: () => new Response(new Blob(["one", "two"]).stream()) }, (ask) => ask("/")),
  "server-sent events, until the client leaves"() {
    const left = Promise.withResolvers();
    const fetch = ({ signal }) => {
      signal.addEventListener("abort", () => left.resolve("left"));
      return new Response(new ReadableStream({ start: (controller) => controller.enqueue("data: \u00e9\n\n") }));
    };
    return withServer({ fetch }, async (_, server) => {
      const reader = (await globalThis.fetch(server.url)).body.getReader();
      const { value } = await reader.read();
      await reader.cancel();
      return [value, await left.promise];
    });
  },
  "an answered request is not aborted"() {
    let signal;
    const fetch = (request) => {
      signal = request.signal;
      return new Response("text");
    };
    return withServer({ fetch }, async (_, server) => {
      const response = await globalThis.fetch(server.url);
      return [response.headers.get("content-length"), await response.text(), signal.aborted];
    });
  },
  reload: () =>
    withServer({ fetch: () => new Response("old") }, (ask, server) => {
      server.reload({ fetch: () => new Response("new") });
      return ask("/");
    }),
  "a port in use": () =>
    withServer({ fetch: () => new Response() }, (_, { port }) =>
      failure(() => Bun.serve({ ...LOCAL, port, fetch() {} }), ["code", "syscall"]),
    ),
  async "a stopped server's port is free at once"() {
    const answering = (text) => () => new Response(text, { headers: { connection: "close" } });
    const probe = Bun.serve({ ...LOCAL, fetch() {} });
    const { port } = probe;
    probe.stop();
    return [
      await withServer({ port, fetch: answering("first") }, (ask) => ask("/")),
      await withServer({ port, fetch: answering("restarted") }, (ask) => ask("/")),
    ];
  },
  "no handler": () => failure(() => Bun.serve(LOCAL), ["name", "code"]),
  async "stop lets a request finish, then refuses"() {
    let stopped;
    const fetch = async (_, server) => {
      stopped = server.stop();
      await Bun.sleep(10);
      return new Response("finished", { headers: { connection: "close" } });
    };
    return withServer({ fetch }, async (ask) => [await ask("/"), await stopped, await ask("/").catch(() => "refused")]);
  },
  websockets() {
    const closed = Promise.withResolvers();
    const websocket = {
      open(socket) {
        socket.subscribe("room");
        socket.send(`hello ${socket.data.name}`);
      },
      message: (socket, message) =>
        typeof message === "string" ? socket.publish("room", message) : socket.send(message.toString("hex")),
      close: (socket, code, reason) => closed.resolve([socket.data.name, code, reason]),
    };
    const fetch = (request, server) =>
      server.upgrade(request, { data: { name: new URL(request.url).pathname } }) ? undefined : new Response("plain");
    return withServer({ fetch, websocket }, async (ask, server) => {
      const seen = [await ask("/")];
      const hear = async (socket) => seen.push((await next(socket, "message")).data);
      const first = new WebSocket(`ws://127.0.0.1:${server.port}/first`);
      await hear(first);
      const second = new WebSocket(`ws://127.0.0.1:${server.port}/second`);
      await hear(second);
      seen.push(server.subscriberCount("room"), server.pendingWebSockets);
      first.send("to the others");
      await hear(second);
      first.send(new Uint8Array([1, 2]));
      await hear(first);
      first.close(4000, "done");
      seen.push(await closed.promise, server.publish("room", "to all"));
      await hear(second);
      return seen;
    });
  },
  async "plain sockets"() {
    const listener = Bun.listen({ ...LOCAL, socket: { data: (socket, bytes) => void socket.end(`${bytes}!`) } });
    const place = { hostname: "127.0.0.1", port: listener.port };
    const seen = [];
    const closed = Promise.withResolvers();
    const socket = {
      open: (own) => void seen.push(own.write("hi")),
      data: (own, bytes) => void seen.push(own.data, bytes),
      close: closed.resolve,
    };
    await Bun.connect({ ...place, data: "mine", socket });
    await closed.promise;
    const inUse = await failure(() => Bun.listen({ ...place, socket }), ["code"]);
    listener.stop(true);
    const unused = Bun.listen({ ...LOCAL, socket });
    const { port } = unused;
    unused.stop();
    return [seen, inUse, await failure(() => Bun.connect({ ...LOCAL, port, socket: { data() {} } }), ["code"])];
  },
};
