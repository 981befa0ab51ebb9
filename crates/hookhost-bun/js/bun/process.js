// Apart from runtime.js, because the first use of `process` is costly.

export const { argv, env } = process;
export const main = argv[1] ?? "";
