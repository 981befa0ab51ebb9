// Servers close with their plugin. A new version loads while the old one still runs, so it can also
// take a port or socket path over from that one.

import { currentPlugin } from "ext:hookhost/host/owner.js";

/** @type {Set<{ plugin: import("ext:hookhost/host/owner.js").Plugin, address: string, release(isTakenOver?: boolean): void }>} */
const servers = new Set();

/** @type {(address: string) => boolean} */
let claimElsewhere = () => false;

/** @param {typeof claimElsewhere} claim Has an earlier version in another process call `giveUpAddress`. */
export function claimAddressesWith(claim) {
  claimElsewhere = claim;
}

/**
 * @param {string} address
 * @returns {boolean} Whether there was a server to close.
 */
export function giveUpAddress(address) {
  const before = servers.size;
  for (const server of servers) if (server.address === address) server.release(true);
  return servers.size < before;
}

/**
 * Closes the server that an earlier version of the running plugin has at this address.
 *
 * @param {unknown} address A port or a path.
 * @returns {boolean} Whether there was one.
 */
export function takeOverAddress(address) {
  const { id, instance } = currentPlugin();
  if (!address || address === "0") return false;
  const before = servers.size;
  for (const server of servers) {
    const isEarlier = server.plugin.id === id && server.plugin.instance < instance;
    if (isEarlier && server.address === String(address)) server.release(true);
  }
  return servers.size < before || claimElsewhere(String(address));
}

/**
 * @param {unknown} address A port or a path.
 * @param {(isTakenOver: boolean) => unknown} close
 * @returns {() => void} To be called when the plugin closes the server itself.
 */
export function holdAddress(address, close) {
  const plugin = currentPlugin();
  const server = { plugin, address: String(address), release };
  function letGo() {
    servers.delete(server);
    plugin.cleanups.delete(release);
  }
  function release(isTakenOver = false) {
    letGo();
    close(isTakenOver);
  }
  servers.add(server);
  plugin.cleanups.add(release);
  return letGo;
}
