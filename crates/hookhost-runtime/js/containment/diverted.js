// Stand-ins for Deno's ops of the same names. `src/containment/divert.rs` sends the calls here.

import { core } from "ext:core/mod.js";
import { run, start } from "ext:hookhost/containment/children.js";
import { report } from "ext:hookhost/host/errors.js";
import { currentPlugin } from "ext:hookhost/host/owner.js";
import { ops } from "ext:hookhost/ops.js";

/**
 * Deno's last resort for an error, which would terminate whatever is running.
 *
 * @param {unknown} error
 * @param {boolean} isRejection
 */
export function op_dispatch_exception(error, isRejection) {
  report(isRejection ? "unhandled rejection" : "uncaught error", error);
}

/** @param {unknown[]} args */
export function op_fs_events_open(...args) {
  const watcher = ops.original_op_fs_events_open(...args);
  currentPlugin().cleanups.add(() => core.tryClose(watcher));
  return watcher;
}

/** @param {number | null | undefined} mask */
export function op_fs_umask(mask) {
  const current = ops.original_op_fs_umask(null);
  if ((mask ?? current) !== current) throw new Error("a plugin cannot change the host's umask; pass a `mode`");
  return current;
}

/**
 * @param {number} pid
 * @param {string | number} signal Zero only asks whether the process exists.
 */
function refuseToSignalHost(pid, signal) {
  if (signal !== 0 && ops.op_hookhost_signals_host(pid | 0)) throw new Error("a plugin cannot signal the host");
}

/**
 * @param {number} pid
 * @param {string | number} signal
 * @param {string} apiName
 */
export function op_kill(pid, signal, apiName) {
  refuseToSignalHost(pid, signal);
  return ops.original_op_kill(pid, signal, apiName);
}

/**
 * @param {number} pid
 * @param {number} signal
 */
export function op_node_process_kill(pid, signal) {
  refuseToSignalHost(pid, signal);
  return ops.original_op_node_process_kill(pid, signal);
}

/**
 * Node opens a terminal or a pipe by its real descriptor, and a file through the engine's table.
 *
 * @param {number} fd
 */
export function op_node_guess_handle_type(fd) {
  const FILE = 3;
  return fd <= 2 ? FILE : ops.original_op_node_guess_handle_type(fd);
}

/** @param {string} path */
export function op_node_load_env_file(path) {
  for (const [name, value] of Object.entries(ops.op_node_parse_env(core.decode(Deno.readFileSync(path))))) {
    if (ops.op_get_env(name) === null) ops.op_set_env(name, value);
  }
}

/**
 * @param {unknown} request
 * @param {string} apiName
 */
export const op_node_spawn_child = (request, apiName) => start(ops.original_op_node_spawn_child, request, apiName);

/**
 * @param {unknown} request
 * @param {string} apiName
 */
export const op_spawn_child = (request, apiName) => start(ops.original_op_spawn_child, request, apiName);

export const op_spawn_sync = run;
