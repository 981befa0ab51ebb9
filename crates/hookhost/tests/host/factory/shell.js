// Uses every part of `$`. Bun and the host must observe the same.

const failure = async (use) => {
  try {
    await use();
    return "no failure";
  } catch (error) {
    return error.name;
  }
};

export async function observe($, directory) {
  $.cwd(directory);
  const show = (...values) => $`printf '<%s>' ${values}`.text();
  const result = await $`sh -c 'echo "[1]"; echo e >&2'`.quiet();
  const error = await $`sh -c 'echo 7; echo e >&2; exit 3'`.quiet().catch((thrown) => thrown);
  const buffer = Buffer.from("........");
  await $`echo abcdef > ${buffer.subarray(2, 6)}`;
  const lazy = $`touch lazy`;
  await $`true`;
  const startedEarly = await Bun.file(`${directory}/lazy`).exists();
  const started = $`echo once >> count`.run();
  await Promise.all([lazy, started, started.run()]);
  const own = new $.Shell().cwd(directory).env({ WHO: "own", GONE: undefined }).nothrow();

  return {
    values: await show("a b", "", 1, 2n, null, undefined, true, ["c", ["d e"]], [], new URL("http://a/?b"), "$(x)`y`'\"\\*~é😀"),
    stringable: await show({ toString: () => "a b" }),
    joined: await $`printf '<%s>' x${["a", "b"]}y "${["a", "b c"]}" '${"$HOME"}' é\n "\$"`.text(),
    raw: await $`${{ raw: "echo a | tr a b" }}; ${{ raw: `echo ${$.escape('a "$b" `c`')}` }}`.text(),
    multiline: await $`
      echo a
      echo b
    `.text(),
    result: [result.exitCode, result.text(), result.text("hex"), result.json(), [...result.bytes()], `${result.stderr}`],
    kinds: [Buffer.isBuffer(result.stdout), result.arrayBuffer().byteLength, await result.blob().text(), Object.keys(result)],
    error: [error.name, error.message, error.exitCode, error.text(), error.json(), `${error.stderr}`, error.info.exitCode],
    classes: [error instanceof Error, error instanceof $.ShellError, lazy instanceof Promise, lazy instanceof $.ShellPromise],
    readers: [
      await $`echo {}`.json(),
      await $`printf hi`.text("base64"),
      [...(await $`printf hi`.bytes())],
      (await $`printf hi`.arrayBuffer()).byteLength,
      await (await $`printf hi`.blob()).text(),
      await Array.fromAsync($`printf 'a\r\nb\n'`.lines()),
      await $`true`.text(),
    ],
    throwing: [
      await failure(() => $`false`),
      await failure(() => $`false`.text()),
      await failure(() => $`false`.finally(() => {})),
      await failure(() => $`false`.nothrow()),
      await failure(() => $`false`.throws(false)),
      await failure(() => own`false`),
      await failure(() => own`false`.throws(true)),
    ],
    refused: [
      await failure(() => $("echo")),
      await failure(() => $`echo ${{}}`),
      await failure(() => $`echo ${"\0"}`),
      await failure(() => $`echo ${buffer}`),
      await failure(() => $`echo "`.nothrow()),
      await failure(() => $`true`.cwd("/no/such/folder").nothrow()),
      await failure(() => started.env({})),
    ],
    settings: [
      await own`echo $WHO$GONE`.text(),
      await $`echo $WHO`.text(),
      await $`printenv WHO`.env({ WHO: "one" }).text(),
      await $`pwd`.cwd("/").text(),
    ],
    redirects: [
      `${buffer}`,
      await $`cat < ${buffer}`.text(),
      await $`cat < ${new TextEncoder().encode("array").buffer}`.text(),
      await $`cat < ${new Blob(["blob"])}`.text(),
      await $`cat < ${new Response("response")}`.text(),
      await $`echo file > ${Bun.file(`${directory}/a b`)}; cat < ${Bun.file(`${directory}/a b`)}`.text(),
    ],
    starting: [startedEarly, await $`ls lazy; cat count`.text()],
    braces: ["a", "{a,b}{1,2}", "{a}", "", "a {b,{c,d}}", "{a,", "{,a}"].map((pattern) => $.braces(pattern)),
    escaped: ["", "a", "a b", "1", "é", "a=b", "a-b_c./:@%+", "~", "a\nb", "[a]", "#", "$`\\\"'"].map((text) => $.escape(text)),
  };
}
