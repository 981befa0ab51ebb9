// The plugins' custom tools, as tools of OpenCode 2.

import { isSame, resultContent } from "./names.js";

export class Tools {
  /** @type {{ name: string, description: string, parameters: object }[]} */
  #specs = [];
  #link;

  /** @param {import("./setup.js").Link} link */
  constructor(link) {
    this.#link = link;
  }

  async sync() {
    const { ctx, plugins, names } = this.#link;
    const { tools } = await plugins.request("tools");
    if (isSame(tools, this.#specs)) return;
    this.#specs = tools;
    const taken = new Set(this.#specs.map(({ name }) => name));
    names.custom.clear();
    for (const { name } of this.#specs) {
      // `execute` is Code Mode's.
      const legal = name === "execute" ? "execute_" : name.replace(/[^\w-]/g, "_") || "_";
      let offered = legal;
      for (let count = 2; offered !== name && taken.has(offered); count++) offered = `${legal}_${count}`;
      taken.add(offered);
      names.custom.set(offered, name);
    }
    await ctx.tool.reload();
  }

  /** @param {any} editor */
  addTo(editor) {
    for (const [name, own] of this.#link.names.custom) {
      const spec = this.#specs.find((it) => it.name === own);
      editor.add({
        name,
        description: spec?.description ?? "",
        input: { type: "object", ...spec?.parameters },
        options: { codemode: false },
        execute: (/** @type {object} */ args, /** @type {any} */ context) => this.#call(own, args, context),
      });
    }
  }

  /** @type {(tool: string, args: object, context: any) => Promise<object>} */
  async #call(tool, args, { sessionID, messageID, id, agent, signal, progress }) {
    const { ctx, plugins } = this.#link;
    const source = { type: "tool", messageID, id };
    /** @type {import("../connection.js").Supervisor} */
    const supervisor = {
      signal,
      progress: ({ title, metadata }) => progress({ ...metadata, ...(title && { title }) }).catch(() => {}),
      ask: ({ permission: action, patterns, always: save, metadata }) =>
        ctx.permission
          .assert({ sessionID, agent, action, resources: patterns.length > 0 ? patterns : ["*"], save, metadata, source })
          .then(
            () => true,
            () => false,
          ),
    };
    const call = { tool, args, sessionID, messageID, callID: id, agent };
    const { result, error } = await plugins.request("call", call, supervisor);
    if (!result) throw new Error(error);
    return { content: resultContent(result), metadata: result.metadata };
  }
}
