import { core } from "ext:core/mod.js";

/**
 * Every op of every extension. Deno empties `core.ops` once it has started, so this is a copy.
 * @type {Record<string, (...args: any[]) => any>}
 */
export const ops = { ...core.ops };
