import { failure } from "./observe.js";

// Every algorithm switches method at some of these lengths.
const LENGTHS = [...Array(66).keys(), 95, 96, 97, 128, 129, 144, 240, 241, 1024, 6000];
const sample = (length) => Uint8Array.from({ length }, (_, index) => (index * 151 + length) % 256);
const FAST = [
  "wyhash",
  "rapidhash",
  "adler32",
  "crc32",
  "cityHash32",
  "cityHash64",
  "xxHash32",
  "xxHash64",
  "xxHash3",
  "murmur32v2",
  "murmur32v3",
  "murmur64v2",
];

export default {
  ...Object.fromEntries(
    FAST.map((name) => [
      name,
      () => [
        LENGTHS.map((length) => Bun.hash[name](sample(length))).join(),
        ...[7, 2 ** 32 + 5, 2n ** 63n + 1n].map((seed) => Bun.hash[name]("\u00e9 seeded", seed)),
      ],
    ]),
  ),
  "the default": () => [
    Bun.hash("text"),
    Bun.hash("text", 1),
    Bun.hash(sample(9).buffer),
    Bun.hash(sample(9).subarray(3)),
  ],
  digests: () =>
    [
      "md4",
      "md5",
      "ripemd160",
      "sha1",
      "sha224",
      "SHA256",
      "sha-256",
      "sha384",
      "sha512",
      "sha512-256",
      "sha3-256",
      "blake2b512",
      "blake2s256",
      "shake128",
    ].map((name) => {
      const hasher = new Bun.CryptoHasher(name);
      return [hasher.algorithm, hasher.byteLength, hasher.update("a").update(sample(3)).digest("hex")];
    }),
  "digest forms"() {
    const hasher = new Bun.CryptoHasher("md5").update("6162", "hex");
    return [
      hasher.copy().digest(),
      hasher.copy().digest("base64url"),
      hasher.digest(new Uint8Array(16)),
      hasher.digest("hex"),
      Bun.CryptoHasher.hash("sha1", "x", "hex"),
    ];
  },
  hmac: () => new Bun.CryptoHasher("sha256", "key").update("a").copy().update("b").digest("hex"),
  shorthands: () => [
    Bun.SHA256.hash("x", "hex"),
    new Bun.MD5().update("x").digest("hex"),
    Bun.SHA1.byteLength,
    Bun.sha("x", "hex"),
  ],
  "an unknown algorithm": () => failure(() => new Bun.CryptoHasher("rot13"), ["message"]),
  uuids() {
    const made = Array.from({ length: 5000 }, () => Bun.randomUUIDv7());
    const ordered = made.every((id, index) => index === 0 || made[index - 1] < id);
    const wellFormed = made.every((id) => /^[\da-f]{8}-[\da-f]{4}-7[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/.test(id));
    return [
      ordered,
      wellFormed,
      Bun.randomUUIDv7("hex", 2 ** 46).slice(0, 15),
      Bun.randomUUIDv7("buffer").length,
      Bun.randomUUIDv5("example.com", "dns"),
      Bun.randomUUIDv5("a", Bun.randomUUIDv5("b", "url"), "base64"),
    ];
  },
};
