// The object that a plugin's factory receives.

import { core } from "ext:core/mod.js";
import { ops } from "ext:hookhost/ops.js";
import { createShell } from "ext:hookhost/context/shell.js";

const { op_context_facts, op_context_project_id } = ops;

/** @type {() => typeof import("ext:hookhost/context/client.js")} */
const client = core.createLazyLoader("ext:hookhost/context/client.js");

/** @param {{id: string}} plugin */
export function createContext(plugin) {
  const facts = op_context_facts();
  const { directory, worktree, vcs, time } = facts;

  const project = {};
  defineLazy(project, "id", op_context_project_id);
  Object.assign(project, { worktree, ...(vcs && { vcs }), time: { created: time, updated: time }, sandboxes: [] });

  const context = {};
  defineLazy(context, "client", () => client().createClient(plugin.id, facts));
  Object.assign(context, {
    project,
    worktree,
    directory,
    // Workspaces are an agent's feature: there is nothing here to register an adapter with.
    experimental_workspace: { register() {} },
  });
  defineLazy(context, "serverUrl", () => new URL(facts.serverUrl));
  return Object.assign(context, { $: createShell(plugin) });
}

/**
 * Adds a property that acts like any other, but whose value is made when first read.
 * @param {object} object
 * @param {string} key
 * @param {() => unknown} make
 */
function defineLazy(object, key, make) {
  /** @type {unknown} */
  let value;
  Object.defineProperty(object, key, {
    get: () => (value ??= make()),
    set: (replacement) => {
      value = replacement;
    },
    enumerable: true,
    configurable: true,
  });
}
