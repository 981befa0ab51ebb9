const PRIMARY = (
  "OK ERROR INTERNAL PERM ABORT BUSY LOCKED NOMEM READONLY INTERRUPT IOERR CORRUPT NOTFOUND FULL CANTOPEN PROTOCOL " +
  "EMPTY SCHEMA TOOBIG CONSTRAINT MISMATCH MISUSE NOLFS AUTH FORMAT RANGE NOTADB"
).split(" ");

/** The extended codes that callers tell apart, in SQLite's order. @type {Record<string, string[]>} */
const EXTENDED = {
  BUSY: ["RECOVERY", "SNAPSHOT", "TIMEOUT"],
  CONSTRAINT: "CHECK COMMITHOOK FOREIGNKEY FUNCTION NOTNULL PRIMARYKEY TRIGGER UNIQUE VTAB ROWID PINNED DATATYPE".split(
    " ",
  ),
  CORRUPT: ["VTAB", "SEQUENCE", "INDEX"],
  LOCKED: ["SHAREDCACHE", "VTAB"],
};

export class SQLiteError extends Error {
  /**
   * @param {string} message
   * @param {number} errno SQLite's extended result code.
   */
  constructor(message, errno) {
    super(message);
    const primary = PRIMARY[errno & 0xff];
    const detail = EXTENDED[primary]?.[(errno >> 8) - 1];
    this.name = "SQLiteError";
    this.errno = errno;
    this.code = `SQLITE_${primary}${detail ? `_${detail}` : ""}`;
  }
}

/**
 * Runs `work`, turning the errors of `node:sqlite` into Bun's.
 * @template T
 * @param {() => T} work
 */
export function translating(work) {
  try {
    return work();
  } catch (error) {
    const { errcode, message } = /** @type {{ errcode?: number, message: string }} */ (error ?? {});
    throw errcode === undefined ? error : new SQLiteError(message, errcode);
  }
}
