// Splits a shell script into its simple commands, which OpenCode 2 asks permission for one by one.

/** Words that start a command without being part of it. */
const KEYWORDS = /^(?:(?:if|then|elif|else|fi|while|until|do|done|esac|[!{}])(?:\s+|$))+/;
/** What starts no program: a loop's head, a change of folder, an assignment. */
const NO_COMMAND = /^(?:$|(?:for|case|select|cd|export)\s[^>]*$|\w+=[^\s>]*$)/;
const HEREDOC = /<<-?[ \t]*(?:'([^']*)'|"([^"]*)"|(\\?)([^\s;&|()<>]+))/y;
/** Text in which no character is an operator. */
const INERT = /\\[^]|\$'(?:\\[^]|[^'\\])*'|'[^']*'|\$\(\([^()$`]*\)\)|<<<|[<>]&|&>|>\|/y;

/** @typedef {{ slot: number, match: RegExpExecArray }} Heredoc */

/**
 * Commands come in the order in which they start, substituted ones included.
 *
 * @param {string} script
 * @returns {string[]}
 */
export function simpleCommands(script) {
  /** @type {string[]} */
  const found = [];
  let at = 0;

  /** @param {RegExp} pattern */
  const skip = (pattern) => {
    pattern.lastIndex = at;
    const match = pattern.exec(script);
    if (match) at = pattern.lastIndex;
    return match;
  };

  /** Passes a substitution if one starts here. */
  const substitution = () => (skip(/\$\(/y) ? (list(")"), true) : skip(/`/y) ? (list("`"), true) : false);

  /**
   * Passes text in which only substitutions count.
   * @param {() => boolean} isEnd
   */
  const expanded = (isEnd) => {
    while (at < script.length && !isEnd()) {
      if (!substitution()) at += script[at] === "\\" ? 2 : 1;
    }
  };

  /** @param {Heredoc} heredoc */
  const heredocBody = ({ slot, match: [, single, double, backslash, bare] }) => {
    const lines = script.slice(at).split("\n");
    const last = lines.findIndex((line) => line.replace(/^\t+/, "") === (single ?? double ?? bare));
    // Without an end this may have been a shift, and what follows must still be judged.
    if (last < 0) return;
    const end = at + lines.slice(0, last + 1).join("\n").length;
    found[slot] += script.slice(at - 1, end);
    if (bare && !backslash) expanded(() => at >= end);
    at = Math.max(at, end);
  };

  /** @param {string} [closer] */
  function list(closer) {
    /** @type {Heredoc[]} */
    const heredocs = [];
    let [start, slot] = [at, found.push("") - 1];
    /** @param {number} end */
    const finish = (end) => {
      found[slot] = script.slice(start, end).trim().replace(KEYWORDS, "");
    };
    while (at < script.length && script[at] !== closer) {
      if (skip(INERT) || substitution()) continue;
      const [here, heredoc] = [at, skip(HEREDOC)];
      if (heredoc) {
        heredocs.push({ slot, match: heredoc });
      } else if (skip(/[<>]\(/y)) {
        list(")");
      } else if (skip(/"/y)) {
        expanded(() => script[at] === '"');
        at++;
      } else if (skip(/\(\s*\)|\)/y)) {
        // That was a function's name or a pattern of `case`.
        start = at;
      } else if (skip(/[;&|(\n]|(?<![^\s;&|(])#.*/y)) {
        finish(here);
        if (script[here] === "(") list(")");
        if (script[here] === "\n") heredocs.splice(0).forEach(heredocBody);
        [start, slot] = [at, found.push("") - 1];
      } else {
        at++;
      }
    }
    finish(at++);
  }

  list();
  const commands = found.filter((command) => !NO_COMMAND.test(command));
  return commands.length > 0 ? commands : [script];
}
