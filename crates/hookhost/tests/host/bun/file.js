import fs from "node:fs";
import { failure } from "./observe.js";

export default {
  async "write then read in every form"() {
    const written = await Bun.write("deep/er/a b#%.json", '{"a":"\u00e9"}');
    const file = Bun.file("deep/er/a b#%.json");
    return [
      written,
      file.size,
      file.name,
      file.type,
      await file.text(),
      await file.json(),
      await file.bytes(),
      await file.arrayBuffer(),
    ];
  },
  async "a missing file"() {
    const file = Bun.file("missing.txt");
    const keys = ["code", "message", "path", "syscall", "errno"];
    return [
      await file.exists(),
      file.size,
      file.lastModified,
      await failure(() => file.text(), keys),
      await failure(() => file.stat(), ["code"]),
      await failure(() => file.delete(), ["code"]),
    ];
  },
  async "a folder is no file"() {
    fs.mkdirSync("folder");
    return [
      await Bun.file("folder").exists(),
      await failure(() => Bun.file("folder").text(), ["code"]),
      await failure(() => Bun.write("folder", "x"), ["code"]),
    ];
  },
  async "a byte order mark is dropped"() {
    fs.writeFileSync("bom.json", '\ufeff{"a":1}\r\n');
    return [await Bun.file("bom.json").text(), await Bun.file("bom.json").json()];
  },
  async "everything that can be written"() {
    await Bun.write("source", "from a file");
    const inputs = [
      "",
      new Uint8Array([1, 2, 3]).subarray(1),
      new Uint16Array([65]).buffer,
      new Blob(["blob"]),
      new Response("response"),
      Bun.file("source"),
      ["a", new Blob(["b"])],
    ];
    const seen = [];
    for (const input of inputs) seen.push([await Bun.write("target", input), fs.readFileSync("target", "latin1")]);
    return seen;
  },
  async "every kind of destination"() {
    await Bun.write(Bun.file("one"), "1");
    await Bun.write(Bun.pathToFileURL("two 2"), "2");
    await Bun.file("three").write("3");
    const descriptor = fs.openSync("four", "w");
    await Bun.write(descriptor, "4");
    fs.closeSync(descriptor);
    return [
      ...["one", "three", "four"].map((name) => fs.readFileSync(name, "utf8")),
      await Bun.file(Bun.pathToFileURL("two 2")).text(),
    ];
  },
  "a write that nobody awaits"() {
    Bun.write("eager", "first");
    Bun.write("eager", "last");
    return fs.readFileSync("eager", "utf8");
  },
  "createPath can be turned off": () =>
    failure(() => Bun.write("no/such/folder", "x", { createPath: false }), ["code"]),
  async slices() {
    await Bun.write("digits", "0123456789");
    const file = () => Bun.file("digits");
    const slices = [
      file().slice(2, 5),
      file().slice(7),
      file().slice(2, 8).slice(1, 3),
      file().slice(8, 99),
      file().slice(3, 3),
    ];
    return [await Promise.all(slices.map((slice) => slice.text())), slices[0].size, file().slice(0, 1, "a/b").type];
  },
  async "a large file streams whole"() {
    await Bun.write("large", "0123456789".repeat(100_000));
    let length = 0;
    for await (const chunk of Bun.file("large").stream()) length += chunk.length;
    return [
      length,
      (await Bun.file("large").stream().text()).slice(-12),
      await Bun.file("large").slice(999_995).stream().text(),
    ];
  },
  async writer() {
    const writer = Bun.file("log").writer();
    const counts = [writer.write("\u00e9"), writer.write(new Uint8Array([33]))];
    await writer.flush();
    const midway = fs.readFileSync("log", "utf8");
    writer.write("end");
    await writer.end();
    return [counts, midway, fs.readFileSync("log", "utf8")];
  },
  async "a writer on a file that exists"() {
    fs.writeFileSync("old", "0123456789");
    const writer = Bun.file("old").writer();
    writer.write("new");
    await writer.end();
    return fs.readFileSync("old", "utf8");
  },
  async "stat and delete"() {
    await Bun.write("gone", "12345");
    fs.utimesSync("gone", 1000, 2000);
    const stat = await Bun.file("gone").stat();
    const before = [stat.size, stat.isFile(), stat.mtimeMs, Bun.file("gone").lastModified];
    await Bun.file("gone").delete();
    return [before, fs.existsSync("gone")];
  },
  async "a file is a Blob"() {
    await Bun.write("page.html", "<p>");
    const file = Bun.file("page.html");
    const form = new FormData();
    form.append("upload", file, "page.html");
    const response = new Response(file);
    return [
      file instanceof Blob,
      response.headers.get("content-type"),
      await response.text(),
      await (await new Response(form).formData()).get("upload").text(),
    ];
  },
  "media types": () => ["a.md", "a.ts", "a.PNG", "a.yml", "a.svg", "a", "a.unknown"].map((name) => Bun.file(name).type),
  "media types of common endings": () =>
    `avif bmp cjs css csv cts docx gif gz htm html ico ini jpeg jpg js json jsx log map mjs mov mp3 mp4 mts ogg pdf sh
    sql tar toml tsx ttf txt wasm wav webm webp woff woff2 xml yaml zip`
      .split(/\s+/)
      .map((ending) => [ending, Bun.file(`a.b/c.${ending}`).type]),
};
