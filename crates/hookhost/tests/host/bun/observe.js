// Runs the cases of one script and reports what each gave, in a form that is the same on every runtime.

function plain(value) {
  if (value === undefined) return "(undefined)";
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "number" && !Number.isFinite(value)) return `(${value})`;
  if (typeof value === "function") return "(function)";
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof ArrayBuffer) return `ArrayBuffer ${Buffer.from(value).toString("hex")}`;
  if (value instanceof Uint8Array) return `${value.constructor.name} ${Buffer.from(value).toString("hex")}`;
  if (Array.isArray(value)) return Array.from(value, plain);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plain(item)]));
}

/** The given properties of the error that `work` throws. */
export async function failure(work, keys = ["name", "code", "message"]) {
  try {
    await work();
  } catch (error) {
    return Object.fromEntries(keys.map((key) => [key, error[key]]));
  }
  throw new Error(`${work} did not throw`);
}

/** A case that throws is reported under `broken`, since two runtimes failing alike prove nothing. */
export async function observe(cases) {
  const report = { results: {}, broken: {} };
  for (const [name, run] of Object.entries(cases)) {
    try {
      report.results[name] = plain(await run());
    } catch (error) {
      report.broken[name] = `${error}\n${error.stack}`;
    }
  }
  return JSON.stringify(report);
}
