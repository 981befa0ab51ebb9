// Errors with the `code` and wording that plugins test for.

/** @type {Record<string, [number, string]>} */
const SYSTEM = {
  EPERM: [1, "operation not permitted"],
  ENOENT: [2, "no such file or directory"],
  EACCES: [13, "permission denied"],
  EEXIST: [17, "file already exists"],
  ENOTDIR: [20, "not a directory"],
  EISDIR: [21, "illegal operation on a directory"],
  ENOSPC: [28, "no space left on device"],
  EROFS: [30, "read-only file system"],
};

/**
 * @param {string} code
 * @param {string} syscall
 * @param {string} path
 */
export function systemError(code, syscall, path) {
  const [errno, text] = SYSTEM[code];
  return Object.assign(new Error(`${code}: ${text}, ${syscall} '${path}'`), { code, path, syscall, errno: -errno });
}

/**
 * Rewords one of Deno's file errors.
 * @param {any} error
 * @param {string} syscall
 * @param {string} path
 */
export function fromDeno(error, syscall, path) {
  return error?.code in SYSTEM ? systemError(error.code, syscall, path) : error;
}

/** @param {string} message */
export function invalidArgument(message) {
  return Object.assign(new TypeError(message), { code: "ERR_INVALID_ARG_TYPE" });
}
