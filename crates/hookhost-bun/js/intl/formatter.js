/**
 * What every class of `Intl` has.
 * @template Options
 */
export class Formatter {
  /**
   * @param {string | string[]} [locales]
   * @param {Options} [options]
   */
  constructor(locales, options) {
    this.locale = String([locales].flat()[0] ?? "en-US");
    this.options = /** @type {Options} */ ({ ...options });
  }

  /** @param {string | string[]} [locales] */
  static supportedLocalesOf(locales = []) {
    return [locales].flat().filter((locale) => /^en\b/.test(locale));
  }

  resolvedOptions() {
    return { locale: this.locale, numberingSystem: "latn", ...this.options };
  }
}
