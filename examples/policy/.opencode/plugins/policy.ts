// Never force-push to main. Never delete recursively outside the project. Never read or write .env
// files (.env.example is fine) or ~/.ssh. Ask before `terraform apply`, and when a risky command cannot be followed.

import { existsSync } from "node:fs"
import { homedir } from "node:os"
import type { NestedHooks, PluginContext, Script, ScriptCommand, Verdict } from "@opencode-ai/plugin"

/** To these, an argument is a name or a text, unless `reads` or `writes` has it. */
const MENTIONS = /^(echo|printf|ls|stat|file|du|test|\[|cd|find|e?grep|rg|sed|awk|git|gh|tar|rsync|basename|dirname|realpath|export)$/
const RUNS_SCRIPT = /^(python[\d.]*|node|bun|tsx|ruby|php)$/
const RISKY_CODE = /\b(rm|rmtree|rmSync|rmdirSync|rm_rf?|rimraf|Remove-Item|terraform)\b|\bgit\b.*\bpush\b/
const isUnknown = (word: string) => /[$`]/.test(word)
const gitFolder = ({ args, resolve }: ScriptCommand) => resolve(args.includes("-C") ? args[args.indexOf("-C") + 1] : ".")
const deny = (reason: string) => ({ decision: "deny", reason }) as const
const ask = (reason: string) => ({ decision: "ask", reason }) as const

export default function ({ $, directory, worktree }: PluginContext): NestedHooks {
  const project = worktree === "/" ? directory : worktree
  const isEnvFile = (path: string) => /(^|\/)\.env(\.(?!example)[^/]+)?$/.test(path)
  const guardFile = (path: string) => (isEnvFile(path) || /\/\.ssh(\/|$)/.test(path) ? deny(`${path} holds secrets`) : undefined)

  function secrets(words: string[], { couldName, isInside }: Script) {
    const isKey = (path: string) => !isInside(path, project) && path.split("/").some((name) => couldName(name, ".ssh"))
    const found = words.find((it) => isEnvFile(it) || couldName(it, ".env") || couldName(it, ".env.local") || isKey(it))
    if (found) return deny(`${found} holds secrets`)
  }

  function namedFiles({ program, args, reads, writes, dynamic, resolve }: ScriptCommand) {
    const isUnderstood = MENTIONS.test(program) || (!dynamic && reads.length + writes.length > 0 && !RUNS_SCRIPT.test(program))
    const words = isUnderstood ? [] : args.filter((it) => !/\s/.test(it)).map((it) => it.replace(/.*[=@]/, ""))
    return [...reads.map((it) => (it === homedir() ? `${it}/.ssh` : it)), ...writes, ...words.map((it) => resolve(it) ?? it)]
  }

  function deletion(command: ScriptCommand, script: Script) {
    const { program, args, via, operands, writes, dynamic, subcommand, hasFlag, resolve } = command
    const isFed = via.includes("find") || (via.includes("xargs") && script.commands.some((it) => it.program === "find"))
    const isRm = program === "rimraf" || (program === "rm" && (isFed || hasFlag("-r", "-R", "--recursive")))
    let targets: (string | null)[] = [] // null is a place that cannot be told
    if (isRm && !dynamic) targets = operands.map(resolve)
    else if (isRm) targets = writes.length < Math.max(operands.length, 1) ? [...writes, null] : writes
    else if (/^(find|rsync)$/.test(program) && args.some((it) => /^--?del/.test(it))) targets = writes.length > 0 ? writes : [null]
    else if (program === "git" && subcommand === "clean" && !hasFlag("-n")) targets = [gitFolder(command)]
    const outside = targets.find((path) => path && !script.isInside(path, project))
    if (outside) return deny(`${outside} is outside the project`)
    if (targets.includes(null)) return ask(`what ${program} would delete is known only at run time`)
  }

  /** The branch that an earlier command of the script switches to, or else the current one. */
  async function branchAt(push: ScriptCommand, { commands }: Script) {
    const earlier = commands.slice(0, commands.indexOf(push))
    const change = earlier.findLast((it) => it.program === "git" && /^git (checkout|switch) [^.]+$/.test(`git ${it.args.join(" ")}`))
    const name = change?.args.slice(1).find((it) => !it.startsWith("-")) ?? "main"
    if (change && !change.args.includes("--") && !existsSync(change.resolve(name) ?? "")) return name
    const folder = gitFolder(push) ?? project
    return (await $`git -C ${folder} branch --show-current`.nothrow().quiet().text()).trim() || "main"
  }

  async function forcePush(push: ScriptCommand, script: Script) {
    if (push.program !== "git" || push.subcommand !== "push" || push.hasFlag("-n", "--dry-run")) return
    const isForced = push.hasFlag("-f", "--force", "--force-with-lease", "--mirror", "-d", "--delete")
    const named = push.hasFlag("--all", "--mirror") ? ["*"] : push.operands.slice(2)
    for (const refspec of (named.length > 0 || push.hasFlag("--tags") ? named : ["HEAD"]).filter((it) => isForced || /^[+:]/.test(it))) {
      const target = refspec.replace(/^(.*:|\+)?(refs\/)?(heads\/)?/, "")
      const branch = target === "HEAD" || target === "@" ? await branchAt(push, script) : target
      if (script.couldName(branch, "main")) return deny("main must not be force-pushed")
      if (isUnknown(branch)) return ask("the branch of this force-push is known only at run time")
    }
  }

  function terraform({ program, subcommand, hasFlag }: ScriptCommand) {
    if (!/^(terraform|terragrunt|tofu)$/.test(program) || !subcommand || hasFlag("-help", "--help")) return
    if (subcommand === "apply" || isUnknown(subcommand)) return ask("terraform apply changes real infrastructure")
  }

  /** Where code cannot be followed, only the text is left to go by. */
  function hiddenCode(command: string, script: Script) {
    if (script.complete) return
    const hidesShell = script.commands.some((it) => /^(eval|(ba|z|da)?sh)$/.test(it.program) || isUnknown(it.program))
    const judged = script.commands.filter((it) => /^(rm|git|terraform)$/.test(it.program) && it.via.length === 0)
    const rest = judged.reduce((text, it) => text.replace([it.program, ...it.args].join(" "), ""), command)
    const doubt = hidesShell || RISKY_CODE.test(rest) ? ask("this runs code that cannot be followed") : undefined
    return secrets(command.split(/[^\w./~-]+/), script) ?? doubt
  }

  async function bash(command: string, script: Script): Promise<Verdict | undefined> {
    const verdicts = [hiddenCode(command, script), secrets(script.unplaced, script)]
    for (const it of script.commands) verdicts.push(secrets(namedFiles(it), script), deletion(it, script), await forcePush(it, script), terraform(it))
    return verdicts.find((it) => it?.decision === "deny") ?? verdicts.find(Boolean)
  }

  return { permission: { bash, read: guardFile, edit: guardFile } }
}
