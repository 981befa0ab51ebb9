import path, { join, normalize, relative, resolve } from "node:path";
import { outcome, seeded } from "./seeded.mjs";

const PIECES = ["/", "/", "/", "//", ".", "..", "..", "../", "/..", "...", "a", "b.c", "a..", " ", "\\", "é", "😀", "\ud83d", "\0"];

export default function rows() {
  const { some } = seeded(19);
  const any = () => some(PIECES, 9).join("");
  const inputs = Array.from({ length: 1500 }, () => [any(), any(), any()]);
  inputs.push([undefined, "a", "b"], ["a", 1, "b"], ["/a", "b", null]);
  // Escaped, since Rust cannot read half of a surrogate pair.
  return inputs.map(([a, b, c]) =>
    JSON.stringify([
      [a, b, c],
      outcome(() => normalize(a)),
      outcome(() => join(a, b, c)),
      outcome(() => resolve(a, b, c)),
      outcome(() => relative(a, b)),
      outcome(() => path.posix.join(b, a)),
      outcome(() => path.win32.normalize(`C:${a}`)),
    ]),
  );
}
