import { Formatter } from "./formatter.js";
import { ZoneClock } from "./install.js";

/** @typedef {Intl.DateTimeFormatOptions} Options */

const MONTHS = "January February March April May June July August September October November December".split(" ");
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");

/** @type {Record<string, Options>} */
const DATE_STYLES = {
  full: { weekday: "long", year: "numeric", month: "long", day: "numeric" },
  long: { year: "numeric", month: "long", day: "numeric" },
  medium: { year: "numeric", month: "short", day: "numeric" },
  short: { year: "2-digit", month: "numeric", day: "numeric" },
};

/**
 * The order of a date in digits, and what stands between its fields and before the time. Besides American English,
 * these are the locales that programs name in order to get a layout.
 */
const LAYOUTS = {
  "en-US": {
    order: ["month", "day", "year"],
    between: "/",
    beforeTime: ", ",
    padded: false,
    periods: ["AM", "PM"],
    hour12: true,
  },
  "en-GB": {
    order: ["day", "month", "year"],
    between: "/",
    beforeTime: ", ",
    padded: true,
    periods: ["am", "pm"],
    hour12: false,
  },
  "en-CA": {
    order: ["year", "month", "day"],
    between: "-",
    beforeTime: ", ",
    padded: true,
    periods: ["a.m.", "p.m."],
    hour12: true,
  },
  "sv-SE": {
    order: ["year", "month", "day"],
    between: "-",
    beforeTime: " ",
    padded: true,
    periods: ["fm", "em"],
    hour12: false,
  },
};

/** @type {(value: number, width?: number) => string} */
const pad = (value, width = 2) => String(value).padStart(width, "0");

/** @type {(name: string, width: string | undefined) => string} */
const shorten = (name, width) => name.slice(0, width === "long" ? undefined : width === "narrow" ? 1 : 3);

/** @type {(fields: (string | false | undefined)[], separator: string) => string} */
const list = (fields, separator) => fields.filter(Boolean).join(separator);

function localZone() {
  try {
    const name = Deno.env.get("TZ") ?? Deno.realPathSync("/etc/localtime");
    return new ZoneClock("en-US", { timeZone: name.replace(/^:|.*zoneinfo\/(Etc\/(?=UTC))?/g, "") }).resolvedOptions()
      .timeZone;
  } catch {
    return "UTC";
  }
}

/**
 * Minutes east of Greenwich.
 * @param {Date} date
 * @param {string | undefined} timeZone
 */
function offsetOf(date, timeZone) {
  if (timeZone === undefined) return -date.getTimezoneOffset();
  const parts = new ZoneClock("en-US", { timeZone }).formatToParts(date);
  const { year, month, day, hour, minute, second } = Object.fromEntries(
    parts.map(({ type, value }) => [type, Number(value)]),
  );
  const wall = new Date(0);
  wall.setUTCFullYear(year, month - 1, day);
  return (wall.setUTCHours(hour, minute, second, date.getUTCMilliseconds()) - date.getTime()) / 60_000;
}

/**
 * @param {number} offset
 * @param {string} style
 */
function zoneName(offset, style) {
  if (offset === 0 && !style.endsWith("Offset")) return style === "long" ? "Coordinated Universal Time" : "UTC";
  const [hours, minutes] = [Math.trunc(Math.abs(offset) / 60), Math.trunc(Math.abs(offset) % 60)];
  const amount = style.startsWith("long")
    ? `${pad(hours)}:${pad(minutes)}`
    : list([String(hours), minutes > 0 && pad(minutes)], ":");
  return `GMT${offset < 0 ? "-" : "+"}${amount}`;
}

/**
 * The fields to show, with styles expanded and defaults added.
 * @param {Options} options
 * @param {string | undefined} parts What a method of `Date` always shows: `date`, `time` or `both`.
 * @returns {Options}
 */
function fieldsOf(options, parts) {
  const { dateStyle, timeStyle } = options;
  const time = /** @type {const} */ ({ hour: "numeric", minute: "numeric", second: "numeric" });
  if (dateStyle || timeStyle) {
    const timeZoneName = timeStyle === "full" ? "long" : timeStyle === "long" ? "short" : undefined;
    return {
      ...options,
      ...DATE_STYLES[dateStyle ?? ""],
      ...(timeStyle && { ...time, timeZoneName }),
      ...(timeStyle === "short" && { second: undefined }),
    };
  }
  const hasDate = options.weekday || options.year || options.month || options.day;
  const hasTime = options.hour || options.minute || options.second;
  const addDate = parts === "date" ? !hasDate : parts !== "time" && !hasDate && !hasTime;
  const addTime = parts === "time" ? !hasTime : parts === "both" && !hasDate && !hasTime;
  return { ...options, ...(addDate && { year: "numeric", month: "numeric", day: "numeric" }), ...(addTime && time) };
}

/** @extends {Formatter<Options>} */
export class DateTimeFormat extends Formatter {
  #layout;

  /**
   * @param {string | string[]} [locales]
   * @param {Options} [options]
   * @param {string} [parts]
   */
  constructor(locales, options, parts) {
    super(locales, fieldsOf(options ?? {}, parts));
    this.#layout =
      Object.entries(LAYOUTS).find(([name]) => name === this.locale.replace(/^sv$/, "sv-SE"))?.[1] ?? LAYOUTS["en-US"];
    const { timeZone } = this.options;
    if (timeZone !== undefined) this.options.timeZone = new ZoneClock("en-US", { timeZone }).resolvedOptions().timeZone;
  }

  get #hour12() {
    const { hour12, hourCycle } = this.options;
    return hour12 ?? (hourCycle ? hourCycle.startsWith("h1") : this.#layout.hour12);
  }

  resolvedOptions() {
    const { hour, timeZone = localZone() } = this.options;
    return { calendar: "gregory", ...super.resolvedOptions(), timeZone, ...(hour && { hour12: this.#hour12 }) };
  }

  get format() {
    return (/** @type {Date | number | undefined} */ date) =>
      this.formatToParts(date)
        .map((part) => part.value)
        .join("");
  }

  /** @param {Date | number} [moment] */
  formatToParts(moment = Date.now()) {
    const date = new Date(Number(moment));
    if (Number.isNaN(date.getTime())) throw new RangeError("Invalid time value");
    const values = this.#values(date);
    return this.#pattern()
      .split(/[{}]/)
      .flatMap((piece, index) => {
        if (index % 2 === 1) return { type: piece, value: values[piece] };
        return piece ? { type: "literal", value: piece } : [];
      });
  }

  /** The layout, with fields in braces. */
  #pattern() {
    const { options } = this;
    const field = (/** @type {string} */ name) => Reflect.get(options, name) && `{${name}}`;
    const isNamed = /long|short|narrow/.test(options.month ?? "");
    const dayFirst = this.#layout.order[0] === "day";
    const monthAndDay = list((dayFirst ? ["day", "month"] : ["month", "day"]).map(field), " ");
    const day = isNamed
      ? list([monthAndDay, field("year")], options.day && !dayFirst ? ", " : " ")
      : list(this.#layout.order.map(field), this.#layout.between);
    const date = list([field("weekday"), list([day, field("era")], " ")], ", ");
    const clock = list(
      [list(["hour", "minute", "second"].map(field), ":"), options.fractionalSecondDigits && "{fractionalSecond}"],
      ".",
    );
    const time = list([clock, options.hour && this.#hour12 && "{dayPeriod}", field("timeZoneName")], " ");
    return list([date, time], !day ? " " : options.month === "long" ? " at " : this.#layout.beforeTime);
  }

  /**
   * @param {Date} date
   * @returns {Record<string, string>}
   */
  #values(date) {
    const { options } = this;
    const offset = offsetOf(date, options.timeZone);
    const wall = new Date(date.getTime() + offset * 60_000);
    const [year, month, hour] = [wall.getUTCFullYear(), wall.getUTCMonth(), wall.getUTCHours()];
    const isNamed = /long|short|narrow/.test(options.month ?? "");
    /** @type {(value: number, width: string | undefined, padded: boolean) => string} */
    const number = (value, width, padded) => pad(value, width === "2-digit" || padded ? 2 : 1);
    const yearOfEra = year > 0 ? year : 1 - year;
    return {
      weekday: shorten(WEEKDAYS[wall.getUTCDay()], options.weekday),
      era: year > 0 ? "AD" : "BC",
      year: options.year === "2-digit" ? pad(yearOfEra % 100) : String(yearOfEra),
      month: isNamed ? shorten(MONTHS[month], options.month) : number(month + 1, options.month, this.#layout.padded),
      day: number(wall.getUTCDate(), options.day, this.#layout.padded && !isNamed),
      hour: this.#hour12 ? number(hour % 12 || 12, options.hour, false) : pad(hour),
      minute: pad(wall.getUTCMinutes(), options.hour || options.second ? 2 : 1),
      second: pad(wall.getUTCSeconds(), options.minute ? 2 : 1),
      fractionalSecond: pad(wall.getUTCMilliseconds(), 3).slice(0, options.fractionalSecondDigits),
      dayPeriod: this.#layout.periods[Number(hour >= 12)],
      timeZoneName: zoneName(offset, options.timeZoneName ?? "short"),
    };
  }
}
