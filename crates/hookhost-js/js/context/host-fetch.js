// A `fetch` that the host's client answers, with no socket in between.

import { core } from "ext:core/mod.js";
import { ops } from "ext:hookhost/ops.js";
import { operationOf } from "ext:hookhost/context/operations.js";

const { op_client_next_event, op_client_send } = ops;

const BODILESS_STATUSES = [204, 205, 304];

/**
 * @param {string} plugin
 * @returns {(input: RequestInfo | URL, init?: RequestInit) => Promise<Response>}
 */
export function createHostFetch(plugin) {
  return async (input, init) => {
    const request = input instanceof Request && !init ? input : new Request(input, init);
    const { method, signal } = request;
    const { pathname: path, searchParams } = new URL(request.url);
    const body = (await request.text()) || undefined;
    signal.throwIfAborted();

    const cancel = core.createCancelHandle();
    const abort = () => core.tryClose(cancel);
    signal.addEventListener("abort", abort);
    try {
      const call = { plugin, operation: operationOf(method, path), method, path, query: [...searchParams], body, cancel };
      const reply = await op_client_send(call);
      if (reply.events !== null) {
        return new Response(eventBytes(reply.events, signal), { headers: { "content-type": "text/event-stream" } });
      }
      const { status } = reply;
      const headers = { "content-type": "application/json" };
      return new Response(BODILESS_STATUSES.includes(status) ? null : reply.body, { status, headers });
    } catch (error) {
      throw signal.aborted ? signal.reason : error;
    } finally {
      signal.removeEventListener("abort", abort);
      abort();
    }
  };
}

/**
 * A subscription as server-sent events. It ends when `signal` aborts.
 * @param {number} rid
 * @param {AbortSignal} signal
 */
function eventBytes(rid, signal) {
  const close = () => {
    signal.removeEventListener("abort", close);
    core.tryClose(rid);
  };
  signal.addEventListener("abort", close);
  if (signal.aborted) close();
  return new ReadableStream(
    {
      async pull(controller) {
        const event = await op_client_next_event(rid);
        if (event !== null) return controller.enqueue(new TextEncoder().encode(`data: ${event}\n\n`));
        close();
        controller.close();
      },
      cancel: close,
    },
    { highWaterMark: 0 },
  );
}
