import { ops } from "ext:hookhost/ops.js";
import { Formatter } from "./formatter.js";

/** @extends {Formatter<Intl.PluralRulesOptions>} */
export class PluralRules extends Formatter {
  /** @param {number} value */
  select(value) {
    const count = Math.abs(value);
    if (this.options.type !== "ordinal") return count === 1 ? "one" : "other";
    return (Math.trunc((count % 100) / 10) !== 1 && ["other", "one", "two", "few"][count % 10]) || "other";
  }
}

/** @extends {Formatter<Intl.RelativeTimeFormatOptions>} */
export class RelativeTimeFormat extends Formatter {
  /**
   * @param {number} value
   * @param {string} units
   */
  format(value, units) {
    const unit = units.replace(/s$/, "");
    /** @type {Record<string, (string | undefined)[]>} */
    const special = {
      second: [undefined, "now"],
      minute: [undefined, "this minute"],
      hour: [undefined, "this hour"],
      day: ["yesterday", "today", "tomorrow"],
    };
    const word = (special[unit] ?? ["last", "this", "next"].map((which) => `${which} ${unit}`))[value + 1];
    if (this.options.numeric === "auto" && word) return word;
    const amount = `${Math.abs(value).toLocaleString()} ${unit}${Math.abs(value) === 1 ? "" : "s"}`;
    return value < 0 || Object.is(value, -0) ? `${amount} ago` : `in ${amount}`;
  }
}

/** @extends {Formatter<Intl.SegmenterOptions>} */
export class Segmenter extends Formatter {
  /** @param {unknown} text */
  segment(text) {
    const input = String(text);
    const { granularity = "grapheme" } = this.options;
    let end = 0;
    const segments = ops.op_intl_segment_lengths(input, granularity).map((/** @type {number} */ length) => {
      const [index, segment] = [end, input.slice(end, (end += length))];
      return { segment, index, input, ...(granularity === "word" && { isWordLike: /[\p{L}\p{N}]/u.test(segment) }) };
    });
    return {
      containing: (at = 0) =>
        at < input.length ? segments.findLast((/** @type {{ index: number }} */ { index }) => index <= at) : undefined,
      [Symbol.iterator]: () => segments.values(),
    };
  }
}
