#!/usr/bin/env node
// The `hookhost` command of the npm package. It starts the native program, which is in the optional
// package for this platform. Hooks do not come through here: `setup` has them call that program.

import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { constants } from "node:os";
import { isatty } from "node:tty";

const require = createRequire(import.meta.url);
const native = `@hookhost/${process.platform}-${process.arch}`;

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`hookhost: ${message}`);
  // The status by which a hook blocks.
  process.exit(2);
}

function findProgram() {
  const { version, optionalDependencies } = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8"));
  if (!(native in optionalDependencies)) {
    fail(`there is no build for this platform, only ${Object.keys(optionalDependencies).join(", ")}`);
  }
  try {
    const found = require(`${native}/package.json`).version;
    if (found !== version) fail(`${native} is ${found}, but hookhost is ${version}; install hookhost again`);
    return require.resolve(`${native}/bin/hookhost`);
  } catch {
    fail(`${native} is missing; install hookhost again, without --omit=optional. On Linux it needs glibc`);
  }
}

const child = spawn(findProgram(), process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`cannot start the program in ${native}: ${error.message}`));
child.on("exit", (status, signal) => process.exit(signal ? 128 + constants.signals[signal] : status));
process.on("SIGTERM", () => child.kill("SIGTERM"));
process.on("SIGHUP", () => child.kill("SIGHUP"));
// A terminal sends Ctrl-C to the program too, and a second one would cut its shutdown short.
process.on("SIGINT", () => [0, 1, 2].some(isatty) || child.kill("SIGINT"));
