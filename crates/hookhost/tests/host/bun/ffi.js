import { CFunction, CString, dlopen, FFIType, JSCallback, ptr, read, suffix, toArrayBuffer, toBuffer } from "bun:ffi";
import { failure } from "./observe.js";

const LIBC = process.platform === "darwin" ? "libSystem.B.dylib" : "libc.so.6";

const { symbols: c } = dlopen(LIBC, {
  abs: { args: [FFIType.i32], returns: FFIType.i32 },
  atof: { args: ["cstring"], returns: "f64" },
  free: { args: ["ptr"] },
  llabs: { args: ["i64"], returns: "i64" },
  labs: { args: ["i64_fast"], returns: "i64_fast" },
  memchr: { args: ["ptr", "int", "usize"], returns: "ptr" },
  qsort: { args: ["buffer", "usize", "usize", "function"], returns: "void" },
  strchr: { args: ["cstring", "int"], returns: "cstring" },
  strcmp: { args: ["ptr", "ptr"], returns: "int" },
  strdup: { args: ["cstring"], returns: "ptr" },
});

const text = (value) => Buffer.from(`${value}\0`);

export default {
  constants: () => [
    suffix,
    ...["char", "u8", "int", "u64", "double", "bool", "ptr", "void", "cstring", "function", "buffer"].map(
      (name) => FFIType[name],
    ),
  ],
  numbers: () => [
    c.abs(-3),
    c.llabs(-(2n ** 60n)),
    c.llabs(-4),
    c.labs(-4),
    c.labs(-(2n ** 60n)),
    c.atof(text("1.5")),
    c.free(null),
  ],
  strings: () => [c.strchr(text("a=\u00e9"), 61), c.strchr("a=b", 61), c.strchr(text("a"), 61)],
  pointers() {
    const bytes = new Uint8Array([5, 6, 7]);
    return [
      typeof ptr(bytes),
      c.memchr(bytes, 7, 3) - ptr(bytes),
      c.memchr(ptr(bytes, 1), 5, 2),
      ptr(bytes.subarray(2)) - ptr(bytes),
    ];
  },
  "the address of a temporary buffer"() {
    const padded = (letter) => new TextEncoder().encode(`${letter.repeat(200)}\0`);
    return Math.sign(c.strcmp(ptr(padded("a")), ptr(padded("b"))));
  },
  "native memory"() {
    const address = c.strdup(text("hello"));
    new Uint8Array(toArrayBuffer(address, 0, 5))[0] = 74;
    const seen = [
      String(new CString(address)),
      `${new CString(address, 1, 3)}`,
      String(new CString(null)),
      toBuffer(address).toString(),
      read.u8(address, 1),
      read.i32(address),
    ];
    c.free(address);
    return seen;
  },
  read() {
    const numbers = new BigInt64Array([-2n, 4096n]);
    const address = ptr(numbers);
    return [
      read.i8(address),
      read.u16(address),
      read.i64(address),
      read.u64(address),
      read.ptr(address, 8),
      read.f64(ptr(new Float64Array([1.5]))),
      numbers.length,
    ];
  },
  callbacks() {
    const compare = new JSCallback((a, b) => read.i32(a) - read.i32(b), { args: ["ptr", "ptr"], returns: "int" });
    const numbers = new Int32Array([3, 1, 2]);
    c.qsort(numbers, 3, 4, compare);
    const direct = new CFunction({ ptr: compare.ptr, args: ["ptr", "ptr"], returns: "int" })(
      ptr(numbers),
      ptr(numbers, 8),
    );
    compare.close();
    return [[...numbers], direct, compare.ptr];
  },
  errors: () =>
    Promise.all([
      failure(() => dlopen("./absent.so", { f: {} }), ["code"]),
      failure(() => dlopen(LIBC, { no_such_symbol: {} }), ["name", "message"]),
    ]),
};
