const WINDOWS = Deno.build.os === "windows";

/** @param {string} path */
export function isAbsolute(path) {
  return (WINDOWS ? /^([a-z]:)?[/\\]/i : /^\//).test(path);
}

/** @param {string} command */
export function namesFolder(command) {
  return (WINDOWS ? /[/\\]/ : /\//).test(command);
}

/** @param {string} path */
function isExecutable(path) {
  try {
    const { isFile, mode } = Deno.statSync(path);
    return isFile && (WINDOWS || (Number(mode) & 0o111) !== 0);
  } catch {
    return false;
  }
}

/**
 * @param {string} command
 * @param {{ PATH?: string, cwd?: string }} [options]
 * @returns {string | null}
 */
export function which(command, options) {
  if (!command) return null;
  const within = (/** @type {string} */ folder, /** @type {string} */ name) =>
    isAbsolute(name) ? name : folder.replace(/[/\\]?$/, WINDOWS ? "\\" : "/") + name.replace(/^\.\//, "");
  const folders = namesFolder(command)
    ? [options?.cwd ?? process.cwd()]
    : (options?.PATH ?? process.env.PATH ?? "").split(WINDOWS ? ";" : ":").filter(Boolean);
  const endings = WINDOWS && !/\.(exe|cmd|bat)$/i.test(command) ? [".exe", ".cmd", ".bat"] : [""];
  return (
    folders.flatMap((folder) => endings.map((ending) => within(folder, command + ending))).find(isExecutable) ?? null
  );
}
