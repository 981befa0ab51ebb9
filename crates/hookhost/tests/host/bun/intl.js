import { failure } from "./observe.js";

const MOMENTS = [new Date("2024-03-05T00:07:09.045Z"), new Date("1999-12-31T15:30:00Z")];

// Releases of ICU differ in the space they put before AM and PM.
const dates = (method, locale, options) =>
  MOMENTS.map((moment) => moment[method](locale, { timeZone: "UTC", ...options }).replaceAll("\u202f", " ")).join(
    " | ",
  );

export default {
  numbers() {
    const values = [
      0,
      -0.5,
      1.005,
      12.3456,
      999.9996,
      1234,
      -1234567.891,
      999999,
      1e21,
      0.00004,
      12345678901234567890n,
      NaN,
      Infinity,
    ];
    const forms = [
      undefined,
      { maximumFractionDigits: 0 },
      { minimumFractionDigits: 2, maximumFractionDigits: 2 },
      { minimumFractionDigits: 4, useGrouping: false },
      { maximumSignificantDigits: 2 },
      { minimumIntegerDigits: 2, signDisplay: "always" },
      { style: "percent" },
      { style: "currency", currency: "USD" },
      { style: "currency", currency: "EUR", maximumFractionDigits: 4 },
      { notation: "compact" },
      { notation: "compact", compactDisplay: "long", maximumFractionDigits: 1 },
    ];
    return forms.map((options) => values.map((value) => value.toLocaleString("en-US", options)).join(" "));
  },
  "number formatters": () => [
    [1e3, 1e6].map(Intl.NumberFormat("en").format),
    new Intl.NumberFormat("en").formatToParts(-1234.5),
  ],
  "default layouts": () =>
    ["en-US", "en-GB", "en-CA", "sv-SE"].flatMap((locale) =>
      ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"].map((method) => dates(method, locale)),
    ),
  fields: () =>
    [
      { weekday: "long", year: "numeric", month: "long", day: "numeric" },
      { weekday: "short", month: "short", day: "numeric" },
      { month: "long", year: "numeric" },
      { weekday: "long" },
      { year: "2-digit", month: "2-digit", day: "2-digit" },
      { hour: "2-digit", minute: "2-digit" },
      { hour: "2-digit", minute: "2-digit", second: "2-digit", hour12: false },
      { hour: "numeric", minute: "numeric", second: "numeric", fractionalSecondDigits: 3, hourCycle: "h23" },
      { month: "long", day: "numeric", hour: "numeric" },
      { dateStyle: "full" },
      { dateStyle: "long", timeStyle: "long" },
      { dateStyle: "short", timeStyle: "short" },
      { dateStyle: "medium" },
      { timeStyle: "medium" },
    ].map((options) => dates("toLocaleString", "en-US", options)),
  "time zones": async () => [
    ["Asia/Tokyo", "Asia/Kolkata", "America/Sao_Paulo"].map((timeZone) =>
      dates("toLocaleString", "en-US", { timeZone, timeZoneName: "short" }),
    ),
    new Intl.DateTimeFormat("en-CA", { timeZone: "America/New_York" }).formatToParts(MOMENTS[0]),
    Intl.DateTimeFormat().resolvedOptions().timeZone,
    await failure(() => new Intl.DateTimeFormat("en-US", { timeZone: "Nowhere/Land" }), ["name"]),
    new Date(NaN).toLocaleString(),
  ],
  "Temporal still finds its offsets": () =>
    String(Temporal.Instant.from("2024-07-01T00:00Z").toZonedDateTimeISO("Europe/Paris")),
  words: () => [
    [1, 2, 3, 11, 22].map((count) =>
      ["cardinal", "ordinal"].map((type) => new Intl.PluralRules("en", { type }).select(count)).join(),
    ),
    ["always", "auto"].flatMap((numeric) =>
      [
        [-1, "day"],
        [0, "second"],
        [1, "weeks"],
        [-1, "hour"],
        [2000, "year"],
      ].map((args) => new Intl.RelativeTimeFormat("en", { numeric }).format(...args)),
    ),
  ],
  segments: () =>
    ["grapheme", "word", "sentence"].map((granularity) => {
      const segments = new Intl.Segmenter("en", { granularity }).segment("It's e\u0301. \u{1f1eb}\u{1f1f7} Go");
      return [
        [...segments].map(({ segment, index, isWordLike }) => [segment, index, isWordLike].join()),
        segments.containing(6).index,
      ];
    }),
};
