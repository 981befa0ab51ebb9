import fs from "node:fs";
import { Glob } from "bun";
import { failure } from "./observe.js";

const FILES = [
  "a.ts",
  "b.js",
  ".env",
  "src/c.ts",
  "src/.d.ts",
  "src/deep/e.ts",
  "src/deep/SKILL.md",
  ".hidden/f.ts",
  "odd [1]/\u00e9 g.ts",
];
for (const name of FILES) await Bun.write(`tree/${name}`, "");
fs.symlinkSync("src/deep", "tree/linked");
fs.symlinkSync("a.ts", "tree/link.ts");
fs.symlinkSync("nowhere", "tree/broken.ts");

const SCANNED = [
  "*",
  "*.ts",
  "**",
  "**/*",
  "**/*.ts",
  "**/SKILL.md",
  "src/**",
  "*/*.ts",
  "*.{ts,js}",
  "{src,other}/*.ts",
  ".*",
  "**/.*",
  "./src/*",
  "src/c.ts",
  "src",
  "*/",
  "linked/*",
  "link.ts",
  "../tree/a.*",
  "odd \\[1\\]/*",
  "absent/*",
  "[ab].?s",
];

const scans = (options) => () =>
  Object.fromEntries(
    SCANNED.map((pattern) => [
      pattern,
      [...new Glob(pattern).scanSync({ cwd: "tree", ...options })]
        .map((path) => path.replace(process.cwd(), "<cwd>"))
        .sort()
        .join(" "),
    ]),
  );

export default {
  match() {
    const patterns = [
      "*",
      "*.ts",
      "**",
      "**/*.ts",
      "src/**",
      "src/**/e.ts",
      "a**",
      "?.ts",
      "[a-c].ts",
      "[!a].*",
      "[^a].*",
      "[]a].ts",
      "{a,{b,c}}.{ts,js}",
      "{,src/}*.ts",
      "!*.ts",
      "!!*.ts",
      "\\*",
      "a.ts,",
      "(a).ts",
      "odd*/? *",
      "{a.ts",
      "",
      "**/",
      "./a.ts",
    ];
    const paths = [...FILES, "", "*", "src", "src/", "src/e.ts", "/abs/x.ts", "a/b", "(a).ts", "a.ts,"];
    return Object.fromEntries(
      patterns.map((pattern) => [pattern, paths.filter((path) => new Glob(pattern).match(path)).join("|")]),
    );
  },
  scan: scans({}),
  "scan with dot files": scans({ dot: true }),
  "scan with folders": scans({ onlyFiles: false }),
  "scan through links": scans({ followSymlinks: true }),
  "scan for absolute paths": scans({ absolute: true }),
  "scan without blocking": async () => (await Array.fromAsync(new Glob("**/*.ts").scan("tree"))).sort(),
  "an absolute pattern": () =>
    [...new Glob(`${process.cwd()}/tree/*.js`).scanSync()].map((path) => path.replace(process.cwd(), "<cwd>")),
  "a missing folder": () => failure(() => Array.fromAsync(new Glob("*").scan("absent")), ["code"]),
  "a broken link": () =>
    failure(
      () => [...new Glob("*").scanSync({ cwd: "tree", followSymlinks: true, throwErrorOnBrokenSymlink: true })],
      ["code"],
    ),
};
