import type { NestedHooks, PluginContext, ScriptCommand } from "@opencode-ai/plugin"

/** What is wrong with one command of a script, if anything. */
function objection({ program, subcommand, hasFlag }: ScriptCommand): string | undefined {
  if (program === "rm" && hasFlag("-r", "-R", "--recursive") && hasFlag("-f", "--force")) return "rm -rf"
  if (program === "git" && subcommand === "reset" && hasFlag("--hard")) return "git reset --hard"
}

export default function (ctx: PluginContext): NestedHooks {
  return {
    shell: {
      beforeExecute(command, script) {
        const found = script.commands.map(objection).find(Boolean)
        if (!found) return "allow"

        ctx.client.app.log(`blocked: ${command}`)
        return { decision: "deny", reason: `${found} is not allowed in this project` }
      },
    },
  }
}
