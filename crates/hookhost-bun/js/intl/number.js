import { Formatter } from "./formatter.js";

/** @type {Record<string, string>} */
const CURRENCIES = {
  AUD: "A$",
  CAD: "CA$",
  CNY: "CN\u00a5",
  EUR: "\u20ac",
  GBP: "\u00a3",
  INR: "\u20b9",
  JPY: "\u00a5",
  KRW: "\u20a9",
  USD: "$",
};
const WITHOUT_CENTS = ["JPY", "KRW"];
const MAGNITUDES = { short: ["", "K", "M", "B", "T"], long: ["", " thousand", " million", " billion", " trillion"] };

/**
 * A number as its decimal digits and the place of the point in them. Rounding these, not the binary value, is what
 * makes 1.005 come out as 1.01.
 * @typedef {{ digits: string, point: number }} Decimal
 */

/** @type {(value: number | bigint) => Decimal} */
function toDecimal(value) {
  if (typeof value === "bigint") return { digits: String(value), point: String(value).length };
  const [mantissa, exponent] = value.toExponential().split("e");
  return { digits: mantissa.replace(".", ""), point: Number(exponent) + 1 };
}

/** @type {(decimal: Decimal, kept: number) => Decimal} */
function round({ digits, point }, kept) {
  if (kept >= digits.length) return { digits, point };
  if (kept < 0) return { digits: "0", point: 1 };
  const rounded = String(BigInt(digits.slice(0, kept)) + (digits[kept] >= "5" ? 1n : 0n));
  return rounded === "0" ? { digits: "0", point: 1 } : { digits: rounded, point: point + rounded.length - kept };
}

/** @extends {Formatter<Intl.NumberFormatOptions>} */
export class NumberFormat extends Formatter {
  get format() {
    return (/** @type {unknown} */ value) =>
      this.formatToParts(value)
        .map((part) => part.value)
        .join("");
  }

  /** @param {unknown} input */
  formatToParts(input) {
    const { style, currency = "", unit, signDisplay } = this.options;
    const value = typeof input === "bigint" ? input : Number(input);
    const negative = value < 0 || Object.is(value, -0);
    const plus = signDisplay === "always" || (signDisplay === "exceptZero" && value > 0);
    const parts = [
      negative ? ["minusSign", signDisplay === "never" ? "" : "-"] : ["plusSign", plus ? "+" : ""],
      [
        "currency",
        style === "currency" ? (CURRENCIES[currency.toUpperCase()] ?? `${currency.toUpperCase()}\u00a0`) : "",
      ],
      ...this.#magnitude(negative ? -value : value),
      ["percentSign", style === "percent" ? "%" : ""],
      ["unit", style === "unit" ? ` ${unit}` : ""],
    ];
    return parts.filter(([, text]) => text).map(([type, text]) => ({ type, value: text }));
  }

  /** @param {number | bigint} value Not negative. */
  #magnitude(value) {
    if (typeof value === "number" && !Number.isFinite(value))
      return [value > 0 ? ["infinity", "\u221e"] : ["nan", "NaN"]];
    const { style, notation, compactDisplay = "short", minimumIntegerDigits = 1, useGrouping = true } = this.options;
    const exact = toDecimal(value);
    if (style === "percent" && value > 0) exact.point += 2;
    const largest = notation === "compact" ? MAGNITUDES.short.length - 1 : 0;
    let thousands = 0;
    let [integer, fraction] = this.#digits(exact);
    while (integer.length > 3 && thousands < largest) {
      [integer, fraction] = this.#digits({ ...exact, point: exact.point - 3 * ++thousands });
    }
    const whole = integer.padStart(minimumIntegerDigits, "0");
    const groups = useGrouping ? whole.split(/(?=(?:\d{3})+$)/) : [whole];
    return [
      ...groups.flatMap((group, index) => [
        ["group", index > 0 ? "," : ""],
        ["integer", group],
      ]),
      ["decimal", fraction && "."],
      ["fraction", fraction],
      ["compact", MAGNITUDES[compactDisplay][thousands]],
    ];
  }

  /**
   * @param {Decimal} exact
   * @returns {string[]} The digits before the point, and those after it.
   */
  #digits(exact) {
    const { style, notation, currency = "", minimumFractionDigits: least, maximumFractionDigits: most } = this.options;
    const { minimumSignificantDigits, maximumSignificantDigits } = this.options;
    const cents =
      style === "currency" && notation !== "compact" && !WITHOUT_CENTS.includes(currency.toUpperCase()) ? 2 : 0;
    let fewest = least ?? Math.min(cents, most ?? cents);
    let kept = exact.point + (most ?? Math.max(fewest, style === "currency" || style === "percent" ? cents : 3));
    if (minimumSignificantDigits ?? maximumSignificantDigits) {
      kept = maximumSignificantDigits ?? 21;
      fewest = (minimumSignificantDigits ?? 1) - round(exact, kept).point;
    } else if (notation === "compact" && (least ?? most) === undefined) {
      kept = Math.max(2, exact.point);
    }
    const { digits, point } = round(exact, kept);
    const integer = point > 0 ? digits.slice(0, point).padEnd(point, "0") : "0";
    const fraction = point > 0 ? digits.slice(point) : "0".repeat(-point) + digits;
    return [integer, fraction.replace(/0+$/, "").padEnd(fewest, "0")];
  }
}
