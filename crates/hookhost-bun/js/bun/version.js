/** The release of Bun whose behaviour the tests compare with. */
export const version = "1.5.0";
