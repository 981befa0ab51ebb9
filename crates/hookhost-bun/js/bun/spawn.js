// `Bun.spawn` and `Bun.spawnSync`.

import { core } from "ext:core/mod.js";
import { toBuffer } from "./bytes.js";
import { fromDeno, invalidArgument, systemError } from "./errors.js";
import { unsupported } from "./missing.js";
import { FileSink } from "./sink.js";
import { withChannels } from "./stdio.js";
import { BunStream } from "./streams.js";
import { namesFolder, which } from "./which.js";

/** @typedef {import("./stdio.js").Channel} Channel */

// `Deno.Command` has no public way to set argv[0], nor to give a blocking child input or a time limit.
const { kArgv0, nodeSpawnSyncChild } = core.loadExtScript("ext:deno_process/40_process.js");

/** Plugins wait for a child's exit before they read its output, so this much is read ahead. */
const READ_AHEAD = 64 * 1024 * 1024;

/**
 * Both call forms as one: the options, and what to run where.
 * @param {any} first
 * @param {any} second
 */
function parse(first, second) {
  const options = Array.isArray(first) ? { ...second, cmd: first } : { ...first };
  if (!Array.isArray(options.cmd)) throw invalidArgument("cmd must be an array");
  if (options.cmd.length === 0) throw invalidArgument("cmd must not be empty");
  for (const name of ["ipc", "terminal"]) {
    if (options[name]) throw unsupported(`the "${name}" option of Bun.spawn`);
  }
  const [command, ...args] = options.cmd.map(String);
  const variables = Object.entries(options.env ?? process.env).filter(([, value]) => value !== undefined);
  const env = Object.fromEntries(variables.map(([name, value]) => [name, String(value)]));
  const cwd = options.cwd ? String(options.cwd) : process.cwd();
  const path = which(command, { PATH: env.PATH, cwd: realFolder(cwd, command) });
  if (path === null) throw notExecutable(command, cwd);
  return { options, command, path, args, shared: { cwd, env, clearEnv: true, uid: options.uid, gid: options.gid } };
}

/**
 * @param {string} folder
 * @param {string} command
 */
function realFolder(folder, command) {
  try {
    return Deno.realPathSync(folder);
  } catch (error) {
    throw fromDeno(error, "posix_spawn", command);
  }
}

/**
 * @param {string} command
 * @param {string} cwd
 */
function notExecutable(command, cwd) {
  if (!namesFolder(command)) {
    return Object.assign(new Error(`Executable not found in $PATH: "${command}"`), {
      code: "ENOENT",
      path: command,
      errno: -2,
    });
  }
  const exists = process
    .getBuiltinModule("node:fs")
    .existsSync(process.getBuiltinModule("node:path").resolve(cwd, command));
  return systemError(exists ? "EACCES" : "ENOENT", "posix_spawn", command);
}

class Subprocess {
  #child;
  #killSignal;
  /** @type {number | null} */
  exitCode = null;
  /** @type {string | null} */
  signalCode = null;
  killed = false;

  /**
   * @param {Deno.ChildProcess} child
   * @param {Channel[]} channels
   * @param {any} options
   */
  constructor(child, [input, output, errors], options) {
    this.#child = child;
    this.#killSignal = options.killSignal;
    /** @type {number} */
    this.pid = child.pid;
    this.stdin = this.#connectInput(input);
    this.stdout = this.#connectOutput(output, "stdout", options.maxBuffer);
    this.stderr = this.#connectOutput(errors, "stderr", options.maxBuffer);

    const stop = () => this.kill(this.#killSignal);
    const timer = options.timeout > 0 && options.timeout < 2 ** 31 ? setTimeout(stop, options.timeout) : undefined;
    options.signal?.addEventListener("abort", stop);
    if (options.signal?.aborted) stop();

    /** @type {Promise<number>} */
    this.exited = child.status.then(({ code, signal }) => {
      clearTimeout(timer);
      options.signal?.removeEventListener("abort", stop);
      this.killed = true;
      this.exitCode = signal ? null : code;
      this.signalCode = signal;
      if (this.stdin instanceof FileSink) this.stdin.end();
      if (options.onExit) queueMicrotask(() => options.onExit(this, this.exitCode, this.signalCode, undefined));
      return code;
    });
  }

  get readable() {
    return this.stdout;
  }

  get writable() {
    return this.stdin;
  }

  /** @param {string | number} [signal] */
  kill(signal) {
    if (this.killed) return;
    try {
      this.#child.kill(signal ?? "SIGTERM");
    } catch (error) {
      // The child may have left since its status was last seen.
      if (!/already terminated/.test(String(error))) throw error;
    }
  }

  ref() {
    this.#child.ref();
  }

  unref() {
    this.#child.unref();
  }

  async [Symbol.asyncDispose]() {
    this.kill(this.#killSignal);
    await this.exited;
  }

  /** @param {Channel} channel */
  #connectInput({ mode, source }) {
    if (mode !== "piped") return undefined;
    if (!source) return new FileSink(this.#child.stdin.getWriter());
    const stream = source instanceof ReadableStream ? source : new Blob([/** @type {BlobPart} */ (source)]).stream();
    // A child is free to leave without reading its input.
    stream.pipeTo(this.#child.stdin).catch(() => {});
    return undefined;
  }

  /**
   * @param {Channel} channel
   * @param {"stdout" | "stderr"} name
   */
  #connectOutput({ mode }, name, maxBuffer = Infinity) {
    if (mode !== "piped") return undefined;
    const reader = this.#child[name].getReader();
    let total = 0;
    /** @type {UnderlyingDefaultSource<Uint8Array>} */
    const source = {
      pull: async (controller) => {
        const { done, value } = await reader.read();
        if (done) return controller.close();
        // A chunk is a view of a far larger buffer, which would stay alive while it is queued.
        controller.enqueue(value.slice());
        total += value.length;
        if (total > maxBuffer) this.kill(this.#killSignal);
      },
      cancel: (reason) => reader.cancel(reason),
    };
    return new BunStream(source, { highWaterMark: READ_AHEAD, size: (chunk) => chunk.length });
  }
}

/**
 * @param {unknown} first The command, or options that hold it as `cmd`.
 * @param {unknown} [second] Options.
 */
export function spawn(first, second) {
  const { options, command, path, args, shared } = parse(first, second);
  return withChannels(options, ["ignore", "pipe", "inherit"], (channels) => {
    const [stdin, stdout, stderr] = channels.map(({ mode }) => mode);
    const settings = {
      ...shared,
      args,
      stdin,
      stdout,
      stderr,
      detached: Boolean(options.detached),
      [kArgv0]: options.argv0 ?? command,
    };
    return new Subprocess(new Deno.Command(path, settings).spawn(), channels, options);
  });
}

/**
 * @param {unknown} first The command, or options that hold it as `cmd`.
 * @param {unknown} [second] Options.
 */
export function spawnSync(first, second) {
  const { options, command, path, args, shared } = parse(first, second);
  const { timeout, maxBuffer, killSignal = "SIGTERM" } = options;
  return withChannels(options, ["ignore", "pipe", "pipe"], ([input, output, errors]) => {
    const result = nodeSpawnSyncChild({
      ...shared,
      args: [path, ...args],
      argv0: options.argv0 ?? command,
      windowsRawArguments: false,
      needsNpmProcessState: false,
      stdin: input.exposed ? "null" : input.mode,
      input: input.source && bytesNow(input.source),
      stdout: output.mode,
      stderr: errors.mode,
      timeout: Number.isFinite(timeout) ? Math.ceil(timeout) : undefined,
      maxBuffer,
      killSignal,
    });
    return {
      exitCode: result.signal ? null : result.code,
      ...(result.signal && { signalCode: result.signal }),
      stdout: deliver(output, result.stdout),
      stderr: deliver(errors, result.stderr),
      success: result.success,
      ...(timeout !== undefined && { exitedDueToTimeout: Boolean(result.killedByTimeout) }),
      ...(maxBuffer !== undefined && { exitedDueToMaxBuffer: Boolean(result.killedByMaxBuffer) }),
      pid: result.pid,
    };
  });
}

/** @param {Uint8Array | Blob | ReadableStream} source */
function bytesNow(source) {
  if (source instanceof Uint8Array) return source;
  if (source instanceof Blob) throw unsupported("a Blob as the stdin of Bun.spawnSync");
  throw invalidArgument("'stdin' ReadableStream cannot be used in sync mode");
}

/**
 * @param {Channel} channel
 * @param {Uint8Array} bytes
 */
function deliver({ exposed }, bytes) {
  return exposed ? toBuffer(bytes) : undefined;
}
