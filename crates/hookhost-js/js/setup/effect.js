// Runs `{id, effect}`: the same context, with effects in place of promises. They are built and run
// by the `effect` package that the plugin itself would import.

/** The methods whose result is a registration, which ends with the scope that it was made in. */
const REGISTERS = new Set(["hook", "transform", "register"]);
const PLAIN_DATA = new Set(["app", "location", "options"]);

/**
 * @param {import("ext:hookhost/setup/index.js").Runtime} runtime
 * @param {any} definition
 * @param {Record<string, any>} context
 * @returns {Promise<() => Promise<void>>} The cleanup.
 */
export async function run(runtime, definition, context) {
  const [Effect, Exit, Scope] = await Promise.all(
    ["Effect", "Exit", "Scope"].map((name) => runtime.importOwn(`effect/${name}`)),
  );
  const scope = await Effect.runPromise(Scope.make());
  const close = () => Effect.runPromise(Scope.close(scope, Exit.void));

  /** @type {(effect: unknown, signal?: AbortSignal) => Promise<any>} */
  const toPromise = (effect, signal) =>
    Effect.runPromise(Effect.provideService(effect, Scope.Scope, scope), { signal });
  /** @param {(signal: AbortSignal) => unknown} work */
  const toEffect = (work) =>
    Effect.tryPromise({
      try: async (/** @type {any} */ signal) => work(signal),
      catch: (/** @type {unknown} */ error) => error,
    });

  /** @param {() => Promise<any>} register */
  const scoped = (register) =>
    Effect.map(
      Effect.acquireRelease(Effect.promise(register), (/** @type {any} */ made) => Effect.promise(made.dispose)),
      (/** @type {any} */ made) => ({ ...lift(made), dispose: Effect.promise(made.dispose) }),
    );

  /** @type {(group: Record<string, any>) => Record<string, any>} */
  const lift = (group) =>
    Object.fromEntries(
      Object.entries(group).map(([name, member]) => {
        if (typeof member !== "function") return [name, lift(member)];
        return [
          name,
          (/** @type {any[]} */ ...args) => {
            if (name === "hook") args[1] = promising(args[1]);
            return (REGISTERS.has(name) ? scoped : toEffect)(() => member(...args));
          },
        ];
      }),
    );

  /** @param {(event: unknown) => unknown} callback */
  const promising = (callback) => (/** @type {unknown} */ event) => toPromise(Effect.suspend(() => callback(event)));

  /** @param {any} tool */
  const toPromiseTool = (tool) => ({
    ...tool,
    /** @type {(input: unknown, context: any) => Promise<unknown>} */
    execute(input, { signal, ...rest }) {
      const progress = (/** @type {unknown} */ update) => Effect.promise(() => rest.progress(update));
      return toPromise(
        Effect.suspend(() => tool.execute(input, { ...rest, progress })),
        signal,
      );
    },
  });

  /** @param {any} tool */
  const toEffectTool = (tool) =>
    tool && {
      ...tool,
      /** @type {(input: unknown, context: any) => unknown} */
      execute: (input, given) =>
        toEffect((signal) =>
          tool.execute(input, {
            ...given,
            signal,
            progress: (/** @type {unknown} */ update) => toPromise(given.progress(update)),
          }),
        ),
    };

  /** @param {any} editor */
  const toEffectEditor = (editor) => ({
    ...editor,
    list: () => editor.list().map(toEffectTool),
    get: (/** @type {string} */ id) => toEffectTool(editor.get(id)),
    add: (/** @type {unknown} */ tool) => editor.add(toPromiseTool(tool)),
    /** @type {(id: string, edit: (tool: unknown) => void) => void} */
    update: (id, edit) =>
      editor.update(id, (/** @type {any} */ tool) => {
        const edited = toEffectTool({ ...tool });
        const { execute } = edited;
        edit(edited);
        Object.assign(tool, edited.execute === execute ? { ...edited, execute: tool.execute } : toPromiseTool(edited));
      }),
  });

  // Few plugins use streams, and the module is large.
  const stream = () => runtime.requireOwn("effect/Stream");

  const domains = Object.entries(context).map(([name, domain]) => [name, PLAIN_DATA.has(name) ? domain : lift(domain)]);
  const lifted = Object.fromEntries(domains);
  lifted.tool.transform = (/** @type {(editor: unknown) => void} */ callback) =>
    scoped(() => context.tool.transform((/** @type {unknown} */ editor) => callback(toEffectEditor(editor))));
  lifted.tool.list = () => toEffect(async () => (await context.tool.list()).map(toEffectTool));
  lifted.event.subscribe = (/** @type {unknown} */ options) =>
    stream().fromAsyncIterable(context.event.subscribe(options), (/** @type {unknown} */ error) => error);
  lifted.rpc = Object.assign(
    (/** @type {unknown} */ rpc) => ({ ...lift(context.rpc(rpc)), events: { subscribe: () => stream().empty } }),
    lifted.rpc,
  );

  try {
    await toPromise(Effect.suspend(() => definition.effect(lifted)));
  } catch (error) {
    await close();
    throw error;
  }
  return close;
}
