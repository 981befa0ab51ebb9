// Never edited, so it must keep its state through every reload.

import { ledgers, record } from "../ledger.js";

export default () => {
  let results = 0;
  return {
    event: ({ event }) => record("steady", event),
    async "tool.execute.after"(_input, output) {
      if (++results % 100 === 0) await new Promise((wake) => setTimeout(wake, 1));
      output.output += " js";
    },
    tool: {
      report: { description: "", args: {}, execute: () => JSON.stringify({ ...ledgers, results }) },
    },
  };
};
