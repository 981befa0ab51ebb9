// A model that makes a fixed list of tool calls, one a turn, in each vendor's streaming API.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/**
 * A tool call. A string `args` is the input of a free-form tool.
 * @typedef {{ name: string, args: object | string, namespace?: string }} Call
 *
 * @typedef {object} Api
 * @property {RegExp} path
 * @property {(request: any) => unknown[]} results The tool results that a request holds.
 * @property {(call: Call | undefined, id: string) => any[]} events A call, or the closing text.
 */

const DONE = "All done.";

/** @type {Api} */
const anthropic = {
  path: /\/messages$/,
  results: (request) =>
    request.messages
      .flatMap((/** @type {any} */ message) => message.content)
      .filter((/** @type {any} */ block) => block.type === "tool_result")
      .map((/** @type {any} */ block) => block.content),
  events(call, id) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const message = { id: `msg_${id}`, type: "message", role: "assistant", model: "scripted" };
    const block = call
      ? { type: "tool_use", id: `toolu_${id}`, name: call.name, input: {} }
      : { type: "text", text: "" };
    const delta = call
      ? { type: "input_json_delta", partial_json: JSON.stringify(call.args) }
      : { type: "text_delta", text: DONE };
    return [
      { type: "message_start", message: { ...message, content: [], usage } },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    ];
  },
};

/** @type {Api} */
const responses = {
  path: /\/responses$/,
  results: (request) =>
    request.input
      .filter((/** @type {any} */ item) => item.type?.endsWith("_call_output"))
      .map((/** @type {any} */ item) => item.output),
  events(call, id) {
    const named = { call_id: `call_${id}`, name: call?.name, namespace: call?.namespace };
    const item = !call
      ? { type: "message", role: "assistant", content: [{ type: "output_text", text: DONE }] }
      : typeof call.args === "string"
        ? { type: "custom_tool_call", ...named, input: call.args }
        : { type: "function_call", ...named, arguments: JSON.stringify(call.args) };
    const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };
    return [
      { type: "response.created", response: { id } },
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { id, usage } },
    ];
  },
};

/** @type {Api} */
const chat = {
  path: /\/chat\/completions$/,
  results: (request) =>
    request.messages
      .filter((/** @type {any} */ message) => message.role === "tool")
      .map((/** @type {any} */ message) => message.content),
  events(call, id) {
    const called = { name: call?.name, arguments: JSON.stringify(call?.args) };
    const delta = call
      ? { tool_calls: [{ index: 0, id: `call_${id}`, type: "function", function: called }] }
      : { content: DONE };
    return [
      { id, choices: [{ index: 0, delta: { role: "assistant", ...delta } }] },
      { id, choices: [{ index: 0, delta: {}, finish_reason: call ? "tool_calls" : "stop" }] },
    ];
  },
};

/** @type {Api} */
const gemini = {
  path: /:streamGenerateContent$/,
  results: (request) =>
    request.contents
      .flatMap((/** @type {any} */ content) => content.parts)
      .flatMap((/** @type {any} */ part) => part.functionResponse?.response ?? []),
  events(call) {
    const parts = [call ? { functionCall: call } : { text: DONE }];
    return [{ candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }] }];
  },
};

/**
 * Starts the model on loopback. `results` is what it has been told about each call so far, and
 * `requests` every request that offered it tools.
 * @param {Call[]} calls
 */
export async function startModel(calls) {
  /** @type {string[]} */
  const results = [];
  /** @type {any[]} */
  const requests = [];
  let turns = 0;
  const server = createServer(async (incoming, outgoing) => {
    const { pathname } = new URL(incoming.url ?? "/", "http://localhost");
    const api = [anthropic, responses, chat, gemini].find(({ path }) => path.test(pathname));
    if (!api || incoming.method !== "POST") return void outgoing.writeHead(404).end();
    /** @type {any} */
    const request = await json(incoming);
    let call;
    // A request without tools is a side task, such as naming the session.
    if (request.tools?.length) {
      requests.push(request);
      const seen = api.results(request).map((it) => (typeof it === "string" ? it : JSON.stringify(it)));
      results.splice(0, seen.length, ...seen);
      call = calls[seen.length];
    }
    outgoing.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of api.events(call, String(++turns))) {
      if (event.type) outgoing.write(`event: ${event.type}\n`);
      outgoing.write(`data: ${JSON.stringify(event)}\n\n`);
    }
    outgoing.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  const close = () => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${port}`, results, requests, close };
}
