// Writes down what an OpenCode 2 plugin sees of each tool call.

import { appendFileSync } from "node:fs";

export default {
  id: "recorder",
  /** @param {any} ctx */
  async setup(ctx) {
    /** @param {string} hook */
    const record = (hook) => (/** @type {any} */ event) => {
      const shown = { ...event, ...(event.env && { env: {} }) };
      appendFileSync(String(process.env.RECORDING), `${JSON.stringify({ hook, event: shown })}\n`);
    };
    await ctx.tool.hook("execute.before", record("execute.before"));
    await ctx.shell.hook("create.before", record("create.before"));
    await ctx.permission.hook("evaluate", record("evaluate"));
    await ctx.tool.hook("execute.after", record("execute.after"));
  },
};
