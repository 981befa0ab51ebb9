import { createRequire } from "node:module";
import zlib from "node:zlib";
import bun, { $, file } from "bun";
import { failure } from "./observe.js";

const require = createRequire(import.meta.url);
const stream = (...chunks) => new Blob(chunks).stream();
class Point {
  x = 1;
}

export default {
  "one API by every door": () => [
    bun === Bun,
    file === Bun.file,
    require("bun").file === Bun.file,
    typeof require("bun:sqlite").Database,
    typeof require("bun:ffi").dlopen,
    String(Bun),
  ],
  async "the module has all that the global has"() {
    const module = await import("bun");
    return Object.keys(Bun).filter((name) => !(name in module));
  },
  version: () => [Bun.version, process.versions.bun, Bun.env === process.env, Array.isArray(Bun.argv)],
  shell: () => $`echo ${"a b"} | cat`.text(),
  async time() {
    const start = Bun.nanoseconds();
    Bun.sleepSync(15);
    const middle = Bun.nanoseconds();
    return [await Bun.sleep(15), await Bun.sleep(new Date(0)), middle - start >= 14e6, Bun.nanoseconds() > middle];
  },
  paths: () => [
    Bun.fileURLToPath("file:///a%20b/%C3%A9"),
    Bun.fileURLToPath(new URL("file:///a")),
    Bun.pathToFileURL("/a b#%").href,
  ],
  async resolve() {
    await Bun.write("app/node_modules/package/package.json", '{"main":"main.js"}');
    await Bun.write("app/node_modules/package/main.js", "");
    await Bun.write("app/lib/typed.ts", "");
    const found = ["package", "./lib/typed", "node:fs", "path"].map((specifier) =>
      Bun.resolveSync(specifier, `${process.cwd()}/app`).replace(process.cwd(), "<cwd>"),
    );
    return [found, await Bun.resolve("./absent", process.cwd()).catch(() => "rejected")];
  },
  peek: () => [
    Bun.peek(Promise.resolve(1)),
    Bun.peek(2),
    Bun.peek.status(new Promise(() => {})),
    Bun.peek.status(Promise.resolve()),
  ],
  deepEquals() {
    const cyclic = () => ((value) => Object.assign(value, { value }))({});
    const pairs = [
      [{ a: [1, { b: 2 }] }, { a: [1, { b: 2 }] }],
      [{ a: 1 }, { a: 2 }],
      [{ a: undefined }, {}],
      [[1, undefined], [1]],
      [[], {}],
      [NaN, NaN],
      [0, -0],
      [1, "1"],
      [new Point(), { x: 1 }],
      [Object.create(null), {}],
      [new Date(1), new Date(1)],
      [new Date(1), new Date(2)],
      [/a/g, /a/i],
      [new Set([{}]), new Set([{}])],
      [new Map([[1, {}]]), new Map([[1, { a: 1 }]])],
      [new Uint8Array([1]), new Uint8Array([1])],
      [new Uint8Array([1]), new Int8Array([1])],
      [new Error("a"), new Error("a")],
      [new Error("a"), new Error("b")],
      [cyclic(), cyclic()],
      [null, undefined],
    ];
    return pairs.map(([a, b]) => `${Bun.deepEquals(a, b)} ${Bun.deepEquals(a, b, true)}`);
  },
  deepMatch: () =>
    [{ a: { b: 1 } }, { a: { b: 2 } }, { list: [1] }, { absent: undefined }].map((subset) =>
      Bun.deepMatch(subset, { a: { b: 1, c: 2 }, list: [1, 2] }),
    ),
  inspect() {
    const loop = { name: "loop" };
    loop.self = loop;
    const values = [
      "text",
      1n,
      null,
      [],
      [1, "a", [2]],
      [{ a: 1 }],
      { a: { "b-c": [1] }, f() {}, d: new Date(0), e: {} },
      new Point(),
      new Map([["k", new Set([1])]]),
      loop,
      { [Bun.inspect.custom]: () => "custom" },
    ];
    return [
      ...values.map((value) => Bun.inspect(value)),
      Bun.inspect({ b: { c: { d: 1 } }, a: 1 }, { depth: 1, sorted: true }),
    ];
  },
  escapeHTML: () => [Bun.escapeHTML(`<a href="x">'&'</a>`), Bun.escapeHTML(1)],
  "terminal text": () =>
    [
      "",
      "plain",
      "\x1b[1;31mred\x1b[0m",
      "\x1b]8;;http://a\x07link\x1b]8;;\x1b\\",
      "\x1b(Bx\x1b[?25l",
      "\u4f60\u597d",
      "e\u0301",
      "\u{1f468}\u200d\u{1f469}\u200d\u{1f467}",
      "\u{1f1eb}\u{1f1f7}",
      "\u2764\ufe0f",
      "a\tb\n",
      "\u00b1",
    ].map((text) => [
      Bun.stripANSI(text),
      Bun.stringWidth(text),
      Bun.stringWidth(text, { countAnsiEscapeCodes: true, ambiguousIsNarrow: false }),
    ]),
  async compression() {
    const text = "again and ".repeat(50);
    const unpacked = [
      zlib.gunzipSync(Bun.gzipSync(text, { level: 9 })),
      zlib.inflateRawSync(Bun.deflateSync(text)),
      Bun.zstdDecompressSync(await Bun.zstdCompress(text)),
    ];
    return [
      unpacked.map((bytes) => String(bytes) === text),
      Bun.gunzipSync(zlib.gzipSync("a")),
      Bun.inflateSync(zlib.deflateRawSync("a")),
      await failure(() => Bun.gunzipSync("not gzip"), ["name"]),
    ];
  },
  streams: () =>
    Promise.all([
      Bun.readableStreamToText(stream("a", "b")),
      Bun.readableStreamToJSON(stream("[1]")),
      Bun.readableStreamToBytes(stream("a")),
      Bun.readableStreamToArrayBuffer(stream("a")),
      Bun.readableStreamToArray(stream("a")),
    ]),
  buffers() {
    const sink = new Bun.ArrayBufferSink();
    sink.start({ asUint8Array: true });
    const parts = [new Uint8Array([1]), new Uint8Array([2, 3]).buffer];
    return [
      sink.write("\u00e9"),
      sink.end(),
      Bun.concatArrayBuffers(parts),
      Bun.concatArrayBuffers(parts, 2, true),
      Bun.allocUnsafe(3).length,
    ];
  },
  semver() {
    const versions = ["1.2.3", "v1.9.0", "2.0.0", "2.0.0-beta.2", "0.1.5", "junk"];
    const ranges = ["^1.2.0", "~1.2", ">=1.5 <2", "1.x || 0.1", "*", "1.0.0 - 2", ">=2.0.0-beta.1", "^0.1.0"];
    const pairs = [
      ["1.0.0", "1.0.1"],
      ["1.10.0", "1.9.0"],
      ["1.0.0-a", "1.0.0"],
      ["v1.0.0", "1.0.0+build"],
    ];
    return [
      ranges.map((range) => versions.filter((version) => Bun.semver.satisfies(version, range)).join()),
      pairs.map(([a, b]) => Bun.semver.order(a, b)),
    ];
  },
  JSONC: async () => [
    Bun.JSONC.parse('// note\r\n{"z": [1, 2.5, 9007199254740995,], /* more */ "a": "//",}'),
    await failure(() => Bun.JSONC.parse("{"), ["name"]),
  ],
  JSONL: () => Bun.JSONL.parse('{"a":1}\r\n\n[2]\n{"half'),
  TOML: async () => [
    Bun.TOML.parse('z = 1\nf = inf\n[table.inner]\ntext = """\na"""\n[[list]]\nok = true\n'),
    JSON.stringify(Bun.TOML.parse("day = 1979-05-27\nmoment = 1979-05-27T07:32:00Z")),
    Bun.TOML.stringify({ a: 1, b: { c: [1, 2.5], d: "x" }, e: [{ f: true }] }),
    await failure(() => Bun.TOML.parse("a = "), ["name"]),
  ],
  YAML: async () => [
    [
      "name: a\nlist: [1, 2.5, yes, null, 0x10]\ntext: |\n  one\n  two\n1: .inf\n",
      "base: &b {x: 1}\nuse:\n  <<: *b\n  y: 2\n",
      "a: 1\n---\nb: 2\n",
      "",
      "a: 1\na: 2\n",
      "- !!str 1\n- 9007199254740993",
    ].map((text) => Bun.YAML.parse(text)),
    [undefined, 2].map((space) =>
      Bun.YAML.stringify(
        {
          a: 1,
          b: [1, { c: "x y", d: [] }, [1, 2]],
          e: { f: {} },
          texts: ["true", "a\nb", "a: b", "", "12", "-x", null],
        },
        null,
        space,
      ),
    ),
    await failure(() => Bun.YAML.parse("a: [1"), ["name"]),
  ],
};
