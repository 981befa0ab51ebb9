// Written by `hookhost setup opencode`, which also updates and removes it.
// It passes OpenCode's actions to hookhost, which runs the hooks that OpenCode does not: the nested
// ones in OpenCode 1, and the flat ones too in OpenCode 2.

export const SETTINGS = { command: ["hookhost", "serve", "--nested-only", "--remember-guards"], deadline: 25000 };
