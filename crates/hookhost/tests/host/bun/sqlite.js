import Default, { constants, Database, SQLiteError } from "bun:sqlite";
import { failure } from "./observe.js";

function people(options) {
  const db = new Database(":memory:", options);
  db.run(
    "CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT UNIQUE NOT NULL); INSERT INTO people (name) VALUES ('a'), ('b'); -- done",
  );
  return db;
}

const names = (db) => db.query("SELECT name FROM people ORDER BY id").values().flat();
const KEYS = ["name", "code", "errno", "message"];

export default {
  rows() {
    const query = people().query("SELECT * FROM people WHERE id >= ?");
    return [
      Default === Database,
      query.all(1),
      query.get(2),
      query.get(9),
      query.values(1),
      [...query.iterate(1)],
      query.all(),
      query.columnNames,
      query.declaredTypes,
      query.paramsCount,
      String(query),
      Object.getPrototypeOf(query.get(1)) === Object.prototype,
    ];
  },
  changes() {
    const db = people();
    return [
      db.run("INSERT INTO people (name) VALUES (?)", ["c"]),
      db.exec("UPDATE people SET id = id + 10; DELETE FROM people WHERE id = 11"),
      db.prepare("DELETE FROM people WHERE name = ?").run("b"),
      db.run("CREATE TABLE other (a)"),
      db.query("INSERT INTO people (name) VALUES ('d') RETURNING id").get(),
    ];
  },
  "parameters in every form"() {
    const db = new Database();
    const row = (sql, ...args) => db.query(`SELECT ${sql}`).values(...args)[0];
    return [
      row("?, ?", 1, 2),
      row("?, ?", [1, 2]),
      row("?2, ?1, ?", 1, 2, 3),
      row("$a, :b, @c, $a", { $a: 1, ":b": 2, "@c": 3, $extra: 4 }),
      row("$a, ?, :b", 1, 2, 3),
      row("$a, $b", { a: 1, $b: 2 }),
      row("'?' AS \"$x\", /* :y */ ? AS a$b -- @z", 1),
      db.prepare("SELECT ?", [5]).values(),
      row("?1, ?2", { "?1": 1, "?2": 2 }),
    ];
  },
  async strict() {
    const query = new Database(":memory:", { strict: true }).query("SELECT $a, :b");
    return [query.values({ a: 1, b: 2 }), await failure(() => query.values({ a: 1 }))];
  },
  types() {
    const query = new Database().query("SELECT ?1, typeof(?1), ?1 || ''");
    return [1, 1.5, 2 ** 40, true, null, undefined, "\u00e9", 5n, 2n ** 60n + 1n, new Uint8Array([65])].map(
      (value) => query.values([value])[0],
    );
  },
  safeIntegers: () => [
    people({ safeIntegers: true }).query("SELECT 9007199254740993 AS n, 1.5 AS f").get(),
    people({ safeIntegers: true }).run("INSERT INTO people (name) VALUES ('c')"),
    people().query("SELECT 1 AS n").safeIntegers(true).get(),
  ],
  as() {
    class Person {
      get loud() {
        return this.name.toUpperCase();
      }
    }
    return people()
      .query("SELECT * FROM people")
      .as(Person)
      .all()
      .map((person) => [person instanceof Person, person.loud]);
  },
  "leaving an iteration early"() {
    const db = people();
    const [first] = db.query("SELECT name FROM people");
    db.run("DROP TABLE people");
    return first;
  },
  async transactions() {
    const db = people();
    const add = db.transaction((...added) =>
      added.map((name) => db.run("INSERT INTO people (name) VALUES (?)", [name]).lastInsertRowid),
    );
    const outer = db.transaction(() => {
      add("e");
      try {
        add("f", "a");
      } catch {
        return db.inTransaction;
      }
    });
    return [add.immediate("c"), await failure(() => add("d", "a"), KEYS), outer(), db.inTransaction, names(db)];
  },
  errors() {
    const db = people();
    const attempts = [
      () => db.query("SELEC"),
      () => db.query("SELECT * FROM absent"),
      () => db.run("INSERT INTO people (id) VALUES (9)"),
      () => db.query("INSERT INTO people VALUES (1, 'z')").run(),
      () => db.query("SELECT ?, ?").get(1),
      () => db.query("SELECT ?").get([{}]),
      () => db.query("SELECT ?").get(new Date(0)),
      () => db.query("-- no statement").all(),
      () => new Database("no/folder/a.db"),
      () => new Database("absent.db", { readonly: true }),
      () => new Database("absent.db", constants.SQLITE_OPEN_READWRITE),
    ];
    return Promise.all(attempts.map((attempt) => failure(attempt, KEYS)));
  },
  "errors have their class"() {
    try {
      return people().run("nonsense");
    } catch (error) {
      return [error instanceof SQLiteError, error instanceof Error];
    }
  },
  async "a file on disk"() {
    const db = new Database("a b#%.db", { create: true });
    const settings = ["journal_mode = WAL", "foreign_keys", "busy_timeout"].map((pragma) =>
      db.query(`PRAGMA ${pragma}`).get(),
    );
    db.run('CREATE TABLE t (a); INSERT INTO t VALUES ("quoted")');
    const reader = new Database(db.filename, { readonly: true });
    const seen = [
      settings,
      reader.query("SELECT * FROM t").all(),
      await failure(() => reader.run("DELETE FROM t"), KEYS),
    ];
    db.close();
    db.close();
    return [...seen, await failure(() => db.query("SELECT 1")), await failure(() => db.run("SELECT 1"))];
  },
  "full-text search"() {
    const db = new Database();
    db.run(
      "CREATE VIRTUAL TABLE notes USING fts5(body, tokenize = 'porter'); INSERT INTO notes VALUES ('herons wading'), ('cats')",
    );
    return db
      .query("SELECT highlight(notes, 0, '[', ']') AS hit FROM notes WHERE notes MATCH ? ORDER BY bm25(notes) LIMIT ?")
      .all("heron", 5);
  },
  async "statements are cached until finalized"() {
    const db = people();
    const query = db.query("SELECT 1");
    const cached = db.query("SELECT 1") === query;
    query.finalize();
    return [cached, db.query("SELECT 1") === query, await failure(() => query.get())];
  },
  serialize: () => names(Database.deserialize(people().serialize())),
  functions() {
    const db = people();
    db.function("twice", (value) => value * 2).aggregate("glue", { start: "", step: (all, name) => all + name });
    return db.query("SELECT twice(21) AS n, typeof(twice(1)) AS type, glue(name) AS text FROM people").get();
  },
};
