// Replaced at each reload. Its record of events outlives it, so a swap that loses one shows.

import { record } from "../ledger.js";

export default () => {
  setInterval(() => {}, 50);
  return {
    shell: { beforeExecute: (command) => (command.startsWith("rm ") ? "deny" : "allow") },
    event: ({ event }) => record("reloaded", event),
  };
};
