// A language server that finds an error in every line of a file: the line's own text.

/** @param {object} message */
function send(message) {
  const body = JSON.stringify({ jsonrpc: "2.0", ...message });
  process.stdout.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
}

/** @param {{ id?: number, method?: string, params: any }} message */
function answer({ id, method, params }) {
  if (method && id !== undefined) {
    send({ id, result: method === "initialize" ? { capabilities: { textDocumentSync: 1 } } : null });
  }
  if (method !== "textDocument/didOpen" && method !== "textDocument/didChange") return;
  const { uri, version } = params.textDocument;
  /** @type {string} */
  const text = params.textDocument.text ?? params.contentChanges.at(-1).text;
  const diagnostics = text.split("\n").map((message, line) => {
    const start = { line, character: 0 };
    return { severity: 1, range: { start, end: start }, message };
  });
  send({ method: "textDocument/publishDiagnostics", params: { uri, version, diagnostics } });
}

let unread = Buffer.alloc(0);
for await (const chunk of process.stdin) {
  unread = Buffer.concat([unread, chunk]);
  for (let head; (head = /^Content-Length: (\d+)\r\n\r\n/.exec(unread.toString())); ) {
    const end = head[0].length + Number(head[1]);
    if (unread.length < end) break;
    answer(JSON.parse(unread.subarray(head[0].length, end).toString()));
    unread = unread.subarray(end);
  }
}
