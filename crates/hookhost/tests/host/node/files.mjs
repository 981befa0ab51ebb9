import assert from "node:assert";
import fs, { lstatSync, realpathSync, statSync } from "node:fs";
import { outcome, seeded } from "./seeded.mjs";

const NAMES = ["dir", "dir", "file", "é 😀", "old", "link", "broken", "loop", "socket", "gone", ".", ""];
const KINDS = ["isFile", "isDirectory", "isSymbolicLink", "isSocket", "isFIFO", "isBlockDevice", "isCharacterDevice"];
const NUMBERS = ["dev", "mode", "nlink", "uid", "gid", "rdev", "blksize", "ino", "size", "blocks"];

const whole = (error) => [error instanceof Error, error.name, error.message, { ...error }];
const kinds = (stats) => KINDS.filter((kind) => stats[kind]());

/** Deno has whole milliseconds, and any look may change the time of access. */
const asInNode = (stats) =>
  stats && [kinds(stats), NUMBERS.map((key) => `${stats[key]}`), Math.trunc(Number(stats.mtimeMs)), stats.mtime instanceof Date];

const exactly = (stats) =>
  stats && [kinds(stats), stats instanceof fs.Stats, Object.keys(stats), { ...stats, atime: 0, atimeMs: 0 }, stats.birthtime];

/** A path in a buffer takes no shortcut. Node has none, and so passes too. */
function assertSameByTheLongWay(call, path) {
  const [short, long] = [path, Buffer.from(path)].map((it) => JSON.stringify(outcome(() => call(it), whole)));
  assert.equal(short, long);
}

export default function rows(folder) {
  const { some } = seeded(19);
  const paths = Array.from({ length: 250 }, () => [folder, ...some(NAMES, 3)].join("/"));
  paths.push(`${folder}/link/..`, `${folder}/link/../file`, `${folder}/gone/..`, "/dev/null", ".", "no such file");
  const found = paths.map((path) => {
    for (const stat of [statSync, lstatSync]) assertSameByTheLongWay((it) => exactly(stat(it)), path);
    assertSameByTheLongWay(realpathSync, path);
    return [
      path,
      outcome(() => asInNode(statSync(path)), whole),
      outcome(() => asInNode(lstatSync(path)), whole),
      outcome(() => asInNode(statSync(path, { bigint: true })), whole),
      outcome(() => realpathSync.native(path), whole),
    ];
  });
  const quiet = { throwIfNoEntry: false };
  for (const path of [`${folder}/gone`, `${folder}/broken`, `${folder}/loop`, `${folder}/file`, "a\0b", "", 7, undefined]) {
    found.push([statSync, lstatSync].map((stat) => outcome(() => asInNode(stat(path, quiet)))));
  }
  found.push([...realpathSync(`${folder}/link`, "buffer")], realpathSync(`${folder}/link`));
  found.push([statSync, lstatSync, realpathSync].map((it) => [it.name, it === fs[it.name]]));
  return found;
}
