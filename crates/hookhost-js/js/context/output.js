// What a finished command gives.

/** @typedef {{exitCode: number, stdout: Uint8Array, stderr: Uint8Array}} Result */

/** @param {Uint8Array} bytes */
const toBuffer = (bytes) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);

export class ShellOutput {
  /** @param {Result} result */
  constructor(result) {
    this.stdout = toBuffer(result.stdout);
    this.stderr = toBuffer(result.stderr);
    this.exitCode = result.exitCode;
  }

  /** @param {BufferEncoding} [encoding] */
  text(encoding) {
    return this.stdout.toString(encoding);
  }

  json() {
    return JSON.parse(this.text());
  }

  bytes() {
    return new Uint8Array(this.stdout);
  }

  arrayBuffer() {
    return this.bytes().buffer;
  }

  blob() {
    return new Blob([this.bytes()]);
  }
}

/** A non-zero exit. It is given the fields of its `ShellOutput`, and has the same methods. */
export class ShellError extends Error {
  name = "ShellError";
}

const { constructor: _, ...readers } = Object.getOwnPropertyDescriptors(ShellOutput.prototype);
Object.defineProperties(ShellError.prototype, readers);
