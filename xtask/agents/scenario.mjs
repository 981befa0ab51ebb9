// Runs the scenarios in `scenarios/`, each against the real agents that it is for.
// Usage: node scenario.mjs HOOKHOST AGENT_PROGRAMS [AGENT | SCENARIO]..., in a scratch folder.
// The scenario `rollout` takes the npm tarballs from `packages/` there.
// Names narrow the run: `codex guards` is that one scenario in that one agent.

import { readdirSync } from "node:fs";
import { basename, resolve } from "node:path";
import { launchers } from "./launch.mjs";
import { Stage } from "./stage.mjs";

/**
 * What a file in `scenarios/` exports.
 * @typedef {object} Scenario
 * @property {string[]} agents The names in `launchers` that it is for.
 * @property {(stage: Stage) => Promise<void>} default
 */

const [hookhost, programs, ...names] = process.argv.slice(2);
const agents = Object.keys(launchers);
const files = readdirSync(new URL("scenarios", import.meta.url));
const scenarios = files.filter((file) => file.endsWith(".mjs")).map((file) => basename(file, ".mjs"));

const unknown = names.find((name) => !agents.includes(name) && !scenarios.includes(name));
if (unknown) {
  console.error(`"${unknown}" is no agent (${agents.join(", ")}) or scenario (${scenarios.join(", ")})`);
  process.exit(2);
}

/** @param {string[]} all */
function chosen(all) {
  const named = all.filter((name) => names.includes(name));
  return named.length ? named : all;
}

let runs = 0;
const failed = [];
for (const name of chosen(scenarios)) {
  /** @type {Scenario} */
  const scenario = await import(`./scenarios/${name}.mjs`);
  for (const agent of chosen(agents).filter((it) => scenario.agents.includes(it))) {
    const stage = new Stage({ agent, name, hookhost, programs, home: resolve(`${name}.${agent}`) });
    runs++;
    if (!(await stage.play(scenario.default))) failed.push(`${agent} ${name}`);
  }
}
console.log(`${runs - failed.length} of ${runs} runs passed`, ...failed.map((it) => `\nFAIL  ${it}`));
process.exitCode = runs && !failed.length ? 0 : 1;
