// What differs for a plugin that has a confined process to itself.

import { claimAddressesWith } from "ext:hookhost/containment/servers.js";
import { ops } from "ext:hookhost/ops.js";

const REFUSALS = new Set(["EACCES", "EPERM", "EAI_AGAIN"]);
const MOST_REPORTED = 256;

/** @type {Set<string>} */
const reported = new Set();

/** @param {any} error */
function report(error) {
  const text = `${error?.message}`;
  if (reported.size >= MOST_REPORTED || reported.has(text)) return;
  reported.add(text);
  ops.op_hookhost_report_failure(text);
}

/** The kernel tells only the plugin of a refusal. If that catches the error, the host must still hear. */
function reportRefusals() {
  // Every system error of Node's and Bun's is given its `syscall`, and its other fields soon after.
  // oxlint-disable-next-line no-extend-native -- no other plugin shares this engine
  Object.defineProperty(Error.prototype, "syscall", {
    configurable: true,
    set(value) {
      Object.defineProperty(this, "syscall", { value, configurable: true, enumerable: true, writable: true });
      void Promise.resolve().then(() => REFUSALS.has(this.code) && report(this));
    },
  });
  globalThis.fetch = new Proxy(globalThis.fetch, {
    apply: (fetch, self, args) =>
      Reflect.apply(fetch, self, args).catch((/** @type {unknown} */ error) => {
        report(error);
        throw error;
      }),
  });
}

export function setApart() {
  claimAddressesWith(ops.op_hookhost_claim_address);
  reportRefusals();
}
