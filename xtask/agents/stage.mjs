// What a scenario works with: a scratch home and project, hookhost, and one real agent.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { launchers, PROMPT, write } from "./launch.mjs";
import { startModel } from "./model.mjs";
import { tools } from "./tools.mjs";

/**
 * @typedef {object} RunOptions
 * @property {string} [cwd] Where the agent starts, from the project.
 * @property {string} [prompt]
 * @property {Record<string, string>} [env] More variables for the agent.
 * @property {(launch: import("./launch.mjs").Launch) => void} [adjust] Last changes before it starts.
 *
 * @typedef {object} Run
 * @property {number | null} status
 * @property {string} said The agent's stdout and stderr.
 * @property {string[]} results What the model was told about each call.
 * @property {any[]} requests
 */

export class Stage {
  /** @type {Run[]} */
  #runs = [];
  #hasFailed = false;

  /** @param {{ agent: string, name: string, hookhost: string, programs: string, home: string }} parts */
  constructor({ agent, name, hookhost, programs, home }) {
    this.agent = agent;
    this.name = name;
    this.hookhost = hookhost;
    this.programs = programs;
    this.home = home;
    this.project = join(home, "project");
    this.tools = tools[agent];
    /** @type {NodeJS.ProcessEnv} */
    this.env = { ...process.env, HOME: home };
  }

  /**
   * Runs a scenario in a new git repository, and says whether every check held.
   * @param {(stage: Stage) => Promise<void>} scenario
   */
  async play(scenario) {
    mkdirSync(this.project, { recursive: true });
    this.exec("git", ["init", "--quiet"]);
    try {
      await scenario(this);
    } catch (error) {
      this.#fail("the scenario runs to its end", error);
    }
    this.command("stop", "--all");
    if (this.#hasFailed) {
      for (const { said, results } of this.#runs) console.log(said.slice(-4000), results.map((it) => it.slice(0, 500)));
    }
    return !this.#hasFailed;
  }

  /** @param {string} name A path from the project, as in all methods here. */
  path(name) {
    return resolve(this.project, name);
  }

  /**
   * @param {string} name
   * @param {string | object} content
   */
  write(name, content) {
    write(this.path(name), content);
  }

  /** @param {string} name */
  read(name) {
    return readFileSync(this.path(name), "utf8");
  }

  /** @param {string} name */
  exists(name) {
    return existsSync(this.path(name));
  }

  /**
   * Runs a program to its end, and gives its stdout. A failing status throws.
   * @param {string} program
   * @param {string[]} args
   */
  exec(program, args, cwd = ".") {
    return execFileSync(program, args, { cwd: this.path(cwd), env: this.env, encoding: "utf8", stdio: "pipe" });
  }

  /**
   * Runs hookhost in the project.
   * @param {string[]} args
   */
  command(...args) {
    return this.exec(this.hookhost, args);
  }

  /**
   * Runs the agent for one prompt, with a model that makes these calls.
   * @param {import("./model.mjs").Call[]} calls
   * @param {RunOptions} options
   * @returns {Promise<Run>}
   */
  async run(calls, { cwd = ".", prompt = PROMPT, env = {}, adjust } = {}) {
    const model = await startModel(calls);
    try {
      const launch = launchers[this.agent]({ home: this.home, project: this.project, url: model.url });
      launch.args = launch.args.map((word) => (word === PROMPT ? prompt : word));
      adjust?.(launch);
      const child = spawn(resolve(this.programs, launch.program), launch.args, {
        cwd: this.path(cwd),
        env: { ...this.env, ...launch.env, ...env, PWD: this.path(cwd) },
        stdio: ["ignore", "pipe", "pipe"],
        timeout: 240_000,
      });
      let said = "";
      for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (said += text));
      const [status] = await once(child, "close");
      const run = { status, said, results: model.results, requests: model.requests };
      this.#runs.push(run);
      return run;
    } finally {
      model.close();
    }
  }

  /**
   * Like `run`, and checks that the agent made every call and ended well.
   * @param {import("./model.mjs").Call[]} calls
   * @param {RunOptions} [options]
   */
  async runAll(calls, options) {
    const run = await this.run(calls, options);
    this.check("the agent made every call and ended well", () =>
      assert.deepEqual([run.status, run.results.length], [0, calls.length]),
    );
    return run;
  }

  /**
   * Reports whether `holds` returns without throwing. The scenario goes on either way.
   * @param {string} claim
   * @param {() => void} holds
   */
  check(claim, holds) {
    try {
      holds();
      console.log(`ok    ${this.agent} ${this.name}: ${claim}`);
    } catch (error) {
      this.#fail(claim, error);
    }
  }

  /**
   * @param {string} claim
   * @param {unknown} error
   */
  #fail(claim, error) {
    this.#hasFailed = true;
    console.log(`FAIL  ${this.agent} ${this.name}: ${claim}\n${String(error).slice(0, 2000)}`);
  }
}
