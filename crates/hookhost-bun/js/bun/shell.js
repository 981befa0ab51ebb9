import { host } from "./main.js";

export const $ = host.createShell();
