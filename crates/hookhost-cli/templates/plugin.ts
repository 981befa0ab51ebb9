import type { NestedHooks, PluginContext } from "@opencode-ai/plugin"

const BLOCKED = ["rm -rf", "git reset --hard"]

export default function (ctx: PluginContext): NestedHooks {
  return {
    shell: {
      beforeExecute(command) {
        const found = BLOCKED.find((text) => command.includes(text))
        if (!found) return "allow"

        ctx.client.app.log(`blocked: ${command}`)
        return { decision: "deny", reason: `${found} is not allowed in this project` }
      },
    },
  }
}
