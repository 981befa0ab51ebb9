// Deno takes this script's value as it builds its globals. The runtime removes those that would call it.

(function () {
  return {
    loadWebGPU() {
      throw new TypeError("WebGPU is not available to plugins");
    },
  };
})();
