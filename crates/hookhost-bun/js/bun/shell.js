import { createShell } from "../context/shell.js";

export const $ = createShell();
