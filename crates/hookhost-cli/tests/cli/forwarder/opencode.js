// Stand-ins for the two versions of OpenCode. Each loads forwarders, and gives `start` for a session's
// first prompt, `shell` for a command, and `shown`, which lists what the user was told.

const FORWARDER = "./.opencode/plugins/.hookhost.js";
const directory = process.cwd();
const cleanups = [];
const load = (files) => Promise.all((files.length > 0 ? files : [FORWARDER]).map((file) => import(file)));
/** The id of each denial, which its outcome leaves out. */
const offered = [];
const withoutOffer = (text) => text.replace(/ \(to let [^`]*`hookhost allow (\w+)`\)/, (_, id) => (offered.push(id), ""));
const outcome = (work) => work().then(() => "ran", (error) => withoutOffer(error.message));

export async function end() {
  for (const cleanup of cleanups) await cleanup?.();
}

export async function opencode1(...files) {
  const [plugins, shown] = [[], []];
  const trigger = async (name, ...args) => {
    for (const hooks of plugins) await hooks[name]?.(...args);
  };
  const showToast = async ({ body }) => {
    if (shown.push(body.message) > 20) process.exit(1);
    await trigger("event", { event: { type: "tui.toast.show", properties: body } });
  };
  const client = { app: { log: async () => {} }, tui: { showToast } };
  for (const module of await load(files)) {
    plugins.push(await (module.default?.server ?? module.Hookhost)({ client, directory }));
    await module.default?.setup({ options: {} });
  }
  cleanups.push(() => trigger("dispose"));
  const input = { tool: "bash", sessionID: "s", callID: "c" };
  return {
    shown,
    trigger,
    start: () => trigger("event", { event: { type: "session.created", properties: { info: { id: "s" } } } }),
    shell: (command) =>
      outcome(async () => {
        await trigger("tool.execute.before", input, { args: { command } });
        await trigger("tool.execute.after", { ...input, args: { command } }, { output: "ok" });
      }),
  };
}

export async function opencode2(...files) {
  const [hooks, shown, location] = [new Set(), [], { directory }];
  const domain = (name) => ({
    async hook(hook, callback) {
      const entry = { name: `${name}.${hook}`, callback };
      hooks.add(entry);
      return { dispose: async () => hooks.delete(entry) };
    },
    transform: async () => {},
    reload: async () => {},
    list: async () => ({ data: [{ source: { path: directory } }] }),
    default: async () => ({}),
  });
  const trigger = async (name, event) => {
    for (const hook of hooks) if (hook.name === name) await hook.callback(event);
  };
  const domains = ["tool", "shell", "permission", "command", "agent", "mcp", "model", "plugin"];
  const ctx = {
    ...Object.fromEntries(domains.map((name) => [name, domain(name)])),
    location,
    event: { subscribe: () => [] },
    session: {
      ...domain("session"),
      get: async ({ sessionID }) => ({ id: sessionID, location }),
      context: async () => [],
      synthetic: async ({ description }) => shown.push(description),
    },
  };
  for (const module of await load(files)) cleanups.push(await module.default.setup({ ...ctx }));
  return {
    shown,
    start: () => outcome(() => trigger("session.prompt", { sessionID: "s", messageID: "m", prompt: { text: "Go." } })),
    shell: (command) =>
      outcome(async () => {
        const call = { tool: "shell", sessionID: "s", id: "c", input: { command } };
        await trigger("tool.execute.before", call);
        await trigger("tool.execute.after", { ...call, status: "completed", result: { content: "ok" } });
      }),
  };
}
