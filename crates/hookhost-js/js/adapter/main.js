// Connects the parts that do not know each other: the runtime, Bun's APIs and the dialects.

import { core } from "ext:core/mod.js";
import { load } from "ext:hookhost/adapter/load.js";
import { host, missingApiNote } from "ext:hookhost/bun/main.js";
import { createShell } from "ext:hookhost/context/shell.js";
import { explainTypeErrors } from "ext:hookhost/host/errors.js";
import { defineLoad, defineTasks, withSignal } from "ext:hookhost/host/tasks.js";
import { stopIfOverdue } from "ext:hookhost/host/timers.js";

const auth = core.createLazyLoader("ext:hookhost/auth/auth.js");
const tools = core.createLazyLoader("ext:hookhost/tools/tools.js");
/** @type {() => typeof import("ext:hookhost/containment/servers.js")} */
const servers = core.createLazyLoader("ext:hookhost/containment/servers.js");

defineLoad(load);
defineTasks({
  auth: (plugin, argument) => auth().STEPS[argument.step](plugin, argument),
  tool: (plugin, argument, call) => withSignal(call, (signal) => tools().callTool(plugin, argument, signal)),
  async giveUpAddress(_plugin, address) {
    const wasHeld = servers().giveUpAddress(address);
    // Node closes a server on a later turn of the event loop.
    if (wasHeld) await new Promise((closed) => setTimeout(closed, 5));
    return wasHeld;
  },
});

host.createShell = createShell;
host.stopIfOverdue = stopIfOverdue;
host.takeOverAddress = (address) => servers().takeOverAddress(address);
host.holdAddress = (address, close) => servers().holdAddress(address, close);
explainTypeErrors(missingApiNote);
