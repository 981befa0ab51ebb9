// Types for hookhost plugins, written by `hookhost new`. Nothing loads this file at run time.
//
// It adds PluginContext and NestedHooks to "@opencode-ai/plugin", and makes both global. Where that
// package is installed, its own types stay in force.

// @ts-ignore Node's types are optional, and TypeScript 6 and later load them only when asked.
/// <reference types="node" />

declare module "hookhost:types" {
  import type { PluginInput } from "@opencode-ai/plugin"

  type Maybe<T> = T | void | null | Promise<T | void | null>
  type Params = Record<string, any>

  /** "allow" means no objection. Deny beats ask, and ask beats allow. */
  export type Decision = "allow" | "ask" | "deny"
  /** A guard's answer. The reason is shown to the model or the user. */
  export type Verdict = Decision | { decision: Decision; reason?: string }

  export interface Session {
    id: string
    /** Only in `onError`. */
    error?: any
    [key: string]: any
  }

  /** A finding of a language server, in the Language Server Protocol's shape. */
  export interface Diagnostic {
    message: string
    severity?: number
    [key: string]: any
  }

  /** What a shell command would run. It is parsed at first use, and each guard has its own copy. */
  export interface Script {
    /** The absolute folder that it starts in. */
    cwd: string | null
    /** False if code may run that is not listed, as with `eval "$x"` or `python -c`. */
    complete: boolean
    /** Every command that may run, wherever it is nested. */
    commands: ScriptCommand[]
    /** Files that are read or written in an unknown folder, as written: `$DIR/.env`. No `reads` or `writes` has them. */
    readonly unplaced: string[]
    /** Whether an absolute path is `folder` or lies under it. */
    isInside(this: void, path: string | null, folder: string): boolean
    /** Whether a pattern such as `.env*` could name `file`, which is a base name or an absolute path. */
    couldName(this: void, pattern: string, file: string): boolean
  }

  export interface ScriptCommand {
    /** The base name, once wrappers are taken off: `sudo /bin/rm` is "rm". */
    program: string
    /** Words without their quotes. What is known only at run time keeps its source text. */
    args: string[]
    /** The absolute folder that it runs in, or null if that is unknown. */
    cwd: string | null
    /** The wrappers, outermost first. */
    via: string[]
    /** Some word is known only at run time. */
    dynamic: boolean
    /** Absolute paths, from redirects and from a table of common programs. */
    reads: string[]
    /** The same for what it writes or deletes. */
    writes: string[]
    /** The arguments that are neither options nor their values. */
    readonly operands: string[]
    /** The first operand: "push" in `git -C app push`. */
    readonly subcommand: string | null
    /** Whether any of these flags is given, in any place or bundle: `hasFlag("-r", "--recursive")`. */
    hasFlag(this: void, ...flags: string[]): boolean
    /** A word as an absolute path, or null if it is relative and `cwd` is unknown. */
    resolve(this: void, path: string): string | null
  }

  /** A guard that throws, times out or returns anything but a verdict denies. */
  export interface NestedHooks {
    session?: {
      onStart?(session: Session): unknown
      /** The agent has finished a turn. */
      onComplete?(session: Session): unknown
      onError?(session: Session): unknown
    }
    message?: {
      /** A string replaces the user's text, so a verdict must be an object. */
      onSend?(text: string, message: Params): Maybe<string | Exclude<Verdict, string>>
      /** A string replaces the model's text. */
      onReceive?(text: string): Maybe<string>
    }
    tools?: {
      /** Changes to `params` change the call. */
      onCall?(tool: string, params: any): Maybe<Verdict>
      /** A string replaces the result. */
      onResult?(tool: string, result: string, params: any): Maybe<string>
    }
    file?: {
      /** Once for each file that a call changes. `path` is absolute. */
      beforeEdit?(path: string, params: any): Maybe<Verdict>
      afterEdit?(path: string): unknown
    }
    shell?: {
      beforeExecute?(command: string, script: Script): Maybe<Verdict | { command: string; decision?: Decision; reason?: string }>
      afterExecute?(command: string, result: string): unknown
      /** Gets the whole call, and may change `output.args`. */
      "*"?(input: Params, output: { args: any }): Maybe<Verdict>
    }
    permission?: {
      edit?(path: string): Maybe<Verdict>
      read?(path: string): Maybe<Verdict>
      bash?(command: string, script: Script): Maybe<Verdict>
      webfetch?(url: string): Maybe<Verdict>
      "*"?(tool: string, params: any, input: Params): Maybe<Verdict>
      /** Any other tool, by name, gets the call's arguments. */
      [tool: string]: ((params: any, ...rest: any[]) => Maybe<Verdict>) | undefined
    }
    command?: {
      beforeExecute?(name: string, args: string): Maybe<Verdict | { arguments: string; decision?: Decision; reason?: string }>
      afterExecute?(name: string, args: string): unknown
    }
    lsp?: {
      /** A list replaces the findings. */
      onDiagnostics?(path: string, diagnostics: Diagnostic[]): Maybe<Diagnostic[]>
    }
    tui?: {
      /** A value replaces the payload, except on `tui.*` events. */
      onInteraction?(kind: string, payload: any): unknown
    }
    install?: {
      onUpdate?(update: { name: string; from: string | null; to: string }): unknown
    }
  }

  export interface LogEntry {
    message: string
    level?: "debug" | "info" | "warn" | "error"
    service?: string
    extra?: Record<string, unknown>
  }

  type Log = (entry: string | LogEntry) => Promise<{ data?: boolean }>
  type Shell = PluginInput["$"]
  type Command = ReturnType<Shell>

  /** What a plugin's function is called with. */
  export interface PluginContext extends PluginInput {
    client: { app: { log: Log } } & PluginInput["client"]
    $: RunShell & Shell
  }

  interface RunShell {
    /** `run` starts the command without an `await`. Interpolated strings are always literal text. */
    (...template: Parameters<Shell>): Command & { run(): Command }
    env(variables?: Record<string, string | undefined>): this
    cwd(directory?: string): this
    nothrow(): this
    throws(shouldThrow: boolean): this
  }

  /** The flat hooks that OpenCode lacks. */
  export interface AddedHooks {
    "lsp.diagnostics"?(input: { path: string }, output: { diagnostics: Diagnostic[] }): unknown
    "tui.interaction"?(input: { kind: string }, output: { payload: any }): unknown
  }

  module "@opencode-ai/plugin" {
    interface Hooks extends AddedHooks {}
    export type PluginContext = import("hookhost:types").PluginContext
    export type NestedHooks = import("hookhost:types").NestedHooks
    export type Verdict = import("hookhost:types").Verdict
    export type Script = import("hookhost:types").Script
    export type ScriptCommand = import("hookhost:types").ScriptCommand
  }
}

type PluginContext = import("hookhost:types").PluginContext
type NestedHooks = import("hookhost:types").NestedHooks

// A pattern applies only to an import that finds no package, so this outline never hides the real one.
declare module "@opencode-ai/plugin*" {
  import type { AddedHooks, LogEntry } from "hookhost:types"

  export interface ShellOutput {
    readonly stdout: Uint8Array
    readonly stderr: Uint8Array
    readonly exitCode: number
    text(encoding?: string): string
    json(): any
    arrayBuffer(): ArrayBuffer
    bytes(): Uint8Array
    blob(): Blob
  }

  export interface ShellCommand extends Promise<ShellOutput> {
    readonly stdin: WritableStream
    cwd(directory: string): this
    env(variables: Record<string, string> | undefined): this
    quiet(): this
    nothrow(): this
    throws(shouldThrow: boolean): this
    lines(): AsyncIterable<string>
    text(encoding?: string): Promise<string>
    json(): Promise<any>
    arrayBuffer(): Promise<ArrayBuffer>
    blob(): Promise<Blob>
  }

  export interface PluginInput {
    project: { id: string; worktree: string; vcs?: "git"; [key: string]: unknown }
    /** The folder that the agent works in. */
    directory: string
    /** The root of the git checkout, or "/" outside git. */
    worktree: string
    serverUrl: URL
    client: {
      app: { log(options: { body: LogEntry }): Promise<any>; [call: string]: any }
      [group: string]: any
    }
    $: {
      (strings: TemplateStringsArray, ...values: unknown[]): ShellCommand
      braces(pattern: string): string[]
      escape(text: string): string
    }
  }

  type FlatHook = (input: any, output: any) => unknown

  export interface Hooks extends AddedHooks {
    event?(input: { event: { type: string; properties: any } }): unknown
    config?(config: any): unknown
    dispose?(): unknown
    "chat.message"?: FlatHook
    "chat.params"?: FlatHook
    "chat.headers"?: FlatHook
    "permission.ask"?: FlatHook
    "command.execute.before"?: FlatHook
    "tool.execute.before"?: FlatHook
    "tool.execute.after"?: FlatHook
    "tool.definition"?: FlatHook
    "shell.env"?: FlatHook
    "experimental.chat.messages.transform"?: FlatHook
    "experimental.chat.system.transform"?: FlatHook
    "experimental.provider.small_model"?: FlatHook
    "experimental.session.compacting"?: FlatHook
    "experimental.compaction.autocontinue"?: FlatHook
    "experimental.text.complete"?: FlatHook
    tool?: Record<string, ToolDefinition>
    auth?: any
    provider?: any
  }

  export type Plugin = (input: PluginInput, options?: Record<string, unknown>) => Promise<Hooks>

  export interface ToolDefinition {
    description: string
    args: Record<string, any>
    execute(args: any, context: any): Promise<string | { output: string; title?: string; metadata?: object }>
  }

  export const tool: { (definition: ToolDefinition): ToolDefinition; schema: any }
}
