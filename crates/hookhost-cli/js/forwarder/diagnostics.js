// OpenCode 1 has no hook for a language server's findings. It puts them in the result of an edit.

import * as paths from "node:path";

const SECTION = /\n\nLSP errors detected in .*:\n<diagnostics file="(.*)">\n[^]*?\n<\/diagnostics>/g;
const SEVERITIES = ["ERROR", "ERROR", "WARN", "INFO", "HINT"];
/** How many findings of one file OpenCode shows. */
const MOST_FINDINGS = 20;

/**
 * Passes the findings in a result through the plugins. A list that they change is shown whole.
 *
 * @param {import("./plugins.js").Plugins} plugins
 * @param {string} directory
 * @param {{ tool: string, sessionID: string }} call
 * @param {{ output: string, metadata?: any }} result
 */
export async function passDiagnostics(plugins, directory, { tool, sessionID }, result) {
  const { diagnostics: found, filediff, filepath, files } = result?.metadata ?? {};
  if (!["edit", "write", "apply_patch"].includes(tool) || !found || !plugins.hear("lsp.diagnostics")) return;
  const patched = (files ?? []).map((/** @type {any} */ file) => file.movePath ?? file.filePath);
  const edited = [filediff?.file, filepath, ...patched].filter(Boolean);
  const shown = [...result.output.matchAll(SECTION)].map(([, file]) => file);

  for (const path of new Set([...edited, ...shown].map((file) => paths.resolve(directory, file)))) {
    if (!found[path]) continue;
    const { diagnostics } = await plugins.pass("lsp.diagnostics", { path, sessionID }, { diagnostics: found[path] });
    if (!Array.isArray(diagnostics) || JSON.stringify(diagnostics) === JSON.stringify(found[path])) continue;
    found[path] = diagnostics;
    const section = diagnosticsSection(path, paths.relative(directory, path), diagnostics);
    const old = [...result.output.matchAll(SECTION)].find(([, file]) => paths.resolve(directory, file) === path);
    result.output = old ? result.output.replace(old[0], () => section) : result.output + section;
  }
}

/** @type {(path: string, name: string, diagnostics: any[]) => string} */
function diagnosticsSection(path, name, diagnostics) {
  if (diagnostics.length === 0) return "";
  const lines = diagnostics.slice(0, MOST_FINDINGS).map((it) => {
    const { line, character = 0 } = it?.range?.start ?? {};
    const place = line === undefined ? "" : ` [${line + 1}:${character + 1}]`;
    return `${SEVERITIES[it?.severity ?? 0] ?? String(it.severity).toUpperCase()}${place} ${it?.message ?? it}`;
  });
  if (diagnostics.length > MOST_FINDINGS) lines.push(`... and ${diagnostics.length - MOST_FINDINGS} more`);
  return `\n\nLSP errors detected in ${name}, please fix:\n<diagnostics file="${path}">\n${lines.join("\n")}\n</diagnostics>`;
}
