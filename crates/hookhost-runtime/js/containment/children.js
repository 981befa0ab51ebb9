// Starts children apart from the host's streams and terminal, and records whose they are.

import { core } from "ext:core/mod.js";
import { currentPlugin } from "ext:hookhost/host/owner.js";
import { stopIfOverdue } from "ext:hookhost/host/timers.js";
import { ops } from "ext:hookhost/ops.js";

/**
 * @param {(request: unknown, apiName: string) => any} spawn One of Deno's ops.
 * @param {any} request
 * @param {string} apiName
 */
export function start(spawn, request, apiName) {
  const plugin = currentPlugin();
  /** @type {number[]} */
  const pipes = [];
  /**
   * @param {string | number} stream
   * @param {number} index
   */
  const redirect = (stream, index) => {
    const fd = stream === "inherit" ? index : stream;
    if (fd !== 0 && fd !== 1 && fd !== 2) return stream;
    // A detached child outlives the log, and would die writing to it.
    if (fd === 0 || request.detached) return "null";
    const [descriptor, pipe] = ops.op_hookhost_open_log_pipe(plugin.id, fd);
    pipes.push(pipe);
    return descriptor;
  };
  try {
    const streams = [request.stdin, request.stdout, request.stderr, ...request.extraStdio];
    const [stdin, stdout, stderr, ...extraStdio] = streams.map(redirect);
    const env = request.clearEnv ? request.env : [...Object.entries(ops.op_env()), ...request.env];
    // To Deno, `detached` means a session, and so a process group, of its own.
    const apart = { stdin, stdout, stderr, extraStdio, env, clearEnv: true, detached: true };
    if (!request.detached) ops.op_hookhost_expect_child();
    const child = spawn({ ...request, ...apart }, apiName);
    if (!request.detached) ops.op_hookhost_own_child(plugin.instance, child.pid);
    return child;
  } finally {
    for (const pipe of pipes) core.close(pipe);
  }
}

/**
 * Deno forks, which copies the whole engine's page tables. It still handles unusual requests, and reports failures.
 *
 * @param {any} request
 * @param {string} apiName
 */
function spawnQuickly(request, apiName) {
  const { stdin, stdout, stderr, extraStdio, uid, gid, needsNpmProcessState } = request;
  const hasPlainStreams = [stdin, stdout, stderr].every((it) => it === "piped" || it === "null");
  const isUsual = hasPlainStreams && extraStdio.length === 0 && (uid ?? gid) == null && !needsNpmProcessState;
  const started = isUsual && ops.op_hookhost_start_child(request);
  if (started) return started;
  const { rid, pid, stdinFd, stdoutFd, stderrFd } = ops.original_op_node_spawn_child(request, apiName);
  return { rid, pid, pipes: ops.op_hookhost_adopt_pipes(stdinFd, stdoutFd, stderrFd) };
}

/**
 * Does what `op_spawn_sync` does. That op tells nobody its child's id, so nothing could end it.
 *
 * @param {any} request
 */
export function run({ input, timeout, maxBuffer, killSignal = "SIGTERM", ...request }) {
  /** @type {Record<string, number>} */
  const signals = core.loadExtScript("ext:deno_node/internal_binding/constants.ts").os.signals;
  const stdin = input ? "piped" : request.stdin;
  // The op refuses a buffer that can change its size, and by then there would be a child.
  input &&= new Uint8Array(input);
  const child = start(spawnQuickly, { ...request, stdin }, "spawnSync()");
  const outcome = ops.op_hookhost_wait_for_child({
    ...child,
    input,
    timeout: timeout || undefined,
    maxBuffer,
    killSignal: typeof killSignal === "number" ? killSignal : (signals[killSignal] ?? 0),
  });
  stopIfOverdue();
  const { code, signal, ...rest } = outcome;
  const name = (signal && Object.keys(signals).find((known) => signals[known] === signal)) ?? null;
  return { ...rest, pid: child.pid, status: { success: code === 0, code: code ?? 128 + signal, signal: name } };
}
