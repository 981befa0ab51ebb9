// QuickJS has no locale data, and its `Intl` ignores nearly every option. These English formats take its place.

import { core } from "ext:core/mod.js";

/** The engine's own formatter, which knows the offsets of time zones and nothing else. */
export const ZoneClock = Intl.DateTimeFormat;

const date = core.createLazyLoader("ext:hookhost/intl/date.js");
const number = core.createLazyLoader("ext:hookhost/intl/number.js");
const text = core.createLazyLoader("ext:hookhost/intl/text.js");

/** @type {(target: object, name: string, value: unknown) => void} */
const define = (target, name, value) => void Object.defineProperty(target, name, { value, writable: true });

export function installIntl() {
  if ((1000).toLocaleString("en-US") === "1,000") return;

  const classes = {
    DateTimeFormat: date,
    NumberFormat: number,
    PluralRules: text,
    RelativeTimeFormat: text,
    Segmenter: text,
  };
  for (const [name, load] of Object.entries(classes)) {
    const set = (/** @type {unknown} */ value) => define(Intl, name, value);
    const get = () => {
      // The two oldest formatters can be called without `new`.
      const Class = new Proxy(load()[name], { apply: (target, _, args) => new target(...args) });
      set(Class);
      return Class;
    };
    Object.defineProperty(Intl, name, { get, set });
  }

  for (const { prototype } of [Number, BigInt]) {
    define(
      prototype,
      "toLocaleString",
      /** @this {number} */ function (/** @type {unknown[]} */ ...args) {
        return new (number().NumberFormat)(...args).format(this.valueOf());
      },
    );
  }
  for (const [name, parts] of [
    ["toLocaleString", "both"],
    ["toLocaleDateString", "date"],
    ["toLocaleTimeString", "time"],
  ]) {
    define(
      Date.prototype,
      name,
      /** @this {Date} */ function (/** @type {unknown[]} */ ...[locales, options]) {
        return Number.isNaN(this.getTime())
          ? "Invalid Date"
          : new (date().DateTimeFormat)(locales, options, parts).format(this);
      },
    );
  }
}
