// hookhost's list of plugins held against OpenCode 2's own.

import { realpathSync } from "node:fs";

/** Hooks that OpenCode 2 has no place for, or only some. */
const UNSERVED = new Map([
  ["auth", "never runs"],
  ["provider", "never runs"],
  ["experimental.provider.small_model", "never runs"],
  ["experimental.compaction.autocontinue", "never runs"],
  ["lsp.onDiagnostics", "never runs"],
  ["command.beforeExecute", "sees only commands that plugins add"],
  ["command.execute.before", "sees only commands that plugins add"],
]);

/**
 * What these plugins have that neither program runs.
 * @type {(ctx: any, reports: any[]) => Promise<string[]>}
 */
export async function limitationsOf(ctx, reports) {
  const { data: native } = await ctx.plugin.list();
  return reports.flatMap((report) => {
    const { id, version, entryPoint, hooks } = report;
    if (["setup", "effect"].includes(entryPoint) && !version && !nativeEntry(native, report)) {
      return `${id} is for OpenCode 2, which has not loaded it; put it in .opencode/plugins, or list its folder`;
    }
    const unserved = [...UNSERVED].filter(([hook]) => hooks.includes(hook));
    return unserved.map(([hook, fate]) => `In OpenCode 2, the \`${hook}\` hook of ${id} ${fate}`);
  });
}

/**
 * A plugin that OpenCode runs may fail to import in hookhost, as when it needs a package that OpenCode
 * has built in. Nothing is then off.
 * @type {(link: import("./setup.js").Link, notice: string) => Promise<boolean>}
 */
export async function isMoot({ ctx, plugins }, notice) {
  const [{ data: native }, { plugins: reports }] = await Promise.all([ctx.plugin.list(), plugins.request("plugins")]);
  const named = /** @type {any[]} */ (reports).filter(({ id }) => notice.startsWith(`${id} failed to load:`));
  return named.length > 0 && named.every((report) => nativeEntry(native, report)?.state?.status === "active");
}

/** @type {(native: any[], report: { source: string }) => any} */
function nativeEntry(native, { source: own }) {
  return native.find(({ source: { target, path } }) =>
    path ? `${realPath(own)}/`.startsWith(`${realPath(path)}/`) : target === own,
  );
}

/** @param {string} path */
function realPath(path) {
  try {
    return realpathSync(path);
  } catch {
    return path;
  }
}
