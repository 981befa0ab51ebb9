// Reading a global that is left with nothing behind it would throw.
export default () => [
  Object.getOwnPropertyNames(globalThis).filter((name) => /GPU|Bitmap|Canvas/.test(name)),
  typeof globalThis.navigator?.gpu,
  Object.getOwnPropertyNames(globalThis).every((name) => (void globalThis[name], true)),
];
