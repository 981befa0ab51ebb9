// One command: a promise that starts when it is first awaited.

import { core } from "ext:core/mod.js";
import { ops } from "ext:hookhost/ops.js";
import { ShellError, ShellOutput } from "ext:hookhost/context/output.js";
import { readBodies, templateParts } from "ext:hookhost/context/template.js";

const { op_shell_hold, op_shell_run, op_shell_stdin_open, op_shell_stdin_write } = ops;

export { ShellError };

/**
 * @typedef {object} Settings
 * @property {string} plugin
 * @property {boolean} throws
 * @property {string} [cwd]
 * @property {Record<string, string | undefined>} [env]
 */

/** @extends {Promise<ShellOutput>} */
export class ShellPromise extends Promise {
  #parts;
  #settings;
  #resolve;
  /** Made with the template, so that its stack shows the plugin's line. */
  #failure = new ShellError();
  #quiet = false;
  #started = false;
  /** @type {{reader: number, stream: WritableStream} | undefined} */
  #stdin;

  static get [Symbol.species]() {
    return Promise;
  }

  /**
   * @param {TemplateStringsArray} strings
   * @param {unknown[]} values
   * @param {Settings} settings
   */
  constructor(strings, values, settings) {
    /** @type {(output: Promise<ShellOutput>) => void} */
    let resolve = () => {};
    super((settle) => (resolve = settle));
    this.#resolve = resolve;
    this.#parts = templateParts(strings, values);
    this.#settings = settings;
  }

  /** The command's standard input. Once this is used, the command reads until it is closed. */
  get stdin() {
    if (!this.#stdin) {
      this.#refuseIfStarted();
      const [reader, writer] = op_shell_stdin_open();
      const close = () => core.tryClose(writer);
      const stream = new WritableStream({
        write: (chunk) => op_shell_stdin_write(writer, Buffer.from(chunk)),
        close,
        abort: close,
      });
      this.#stdin = { reader, stream };
    }
    return this.#stdin.stream;
  }

  /** @param {string} [cwd] */
  cwd(cwd) {
    this.#refuseIfStarted();
    this.#settings.cwd = cwd;
    return this;
  }

  /** @param {Settings["env"]} env */
  env(env) {
    this.#refuseIfStarted();
    this.#settings.env = env;
    return this;
  }

  quiet(quiet = true) {
    this.#refuseIfStarted();
    this.#quiet = Boolean(quiet);
    return this;
  }

  nothrow() {
    return this.throws(false);
  }

  /** @param {boolean} throws */
  throws(throws) {
    this.#settings.throws = Boolean(throws);
    return this;
  }

  /** @param {BufferEncoding} [encoding] */
  async text(encoding) {
    return (await this.#runQuietly()).text(encoding);
  }

  async json() {
    return (await this.#runQuietly()).json();
  }

  async bytes() {
    return (await this.#runQuietly()).bytes();
  }

  async arrayBuffer() {
    return (await this.#runQuietly()).arrayBuffer();
  }

  async blob() {
    return (await this.#runQuietly()).blob();
  }

  async *lines() {
    yield* (await this.text()).split("\n");
  }

  run() {
    if (!this.#started) {
      this.#started = true;
      // Shutdown waits until the result is here, so it also sees a command that this one leads to.
      const hold = op_shell_hold();
      this.#resolve(this.#execute().finally(() => core.tryClose(hold)));
    }
    return this;
  }

  /** @type {Promise<ShellOutput>["then"]} */
  // oxlint-disable-next-line unicorn/no-thenable -- awaiting is what starts a command
  then(onFulfilled, onRejected) {
    this.run();
    return super.then(onFulfilled, onRejected);
  }

  #runQuietly() {
    this.#quiet = true;
    return this.run();
  }

  #refuseIfStarted() {
    if (this.#started) throw new Error("Shell is already running");
  }

  async #execute() {
    const read = readBodies(this.#parts);
    const parts = Array.isArray(read) ? read : await read;
    const { plugin, cwd, env } = this.#settings;
    const result = await op_shell_run({
      plugin,
      parts,
      cwd: String(cwd ?? ""),
      env: env && Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]])),
      quiet: this.#quiet,
      stdin: this.#stdin?.reader,
    });
    parts.filter((part) => "buffer" in part).forEach(({ buffer }, index) => buffer.set(result.buffers[index]));

    const output = new ShellOutput(result);
    if (output.exitCode === 0 || !this.#settings.throws) return output;
    const failure = Object.assign(this.#failure, output, { message: `Failed with exit code ${output.exitCode}` });
    failure.stack = failure.stack?.replace(/^(Shell)?Error.*/, String(failure));
    throw Object.defineProperty(failure, "info", { value: output });
  }
}
