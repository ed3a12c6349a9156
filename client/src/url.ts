import { ErrorCode, FreshetError } from "./errors.js";

/** Returns the address of the socket of the server at `address`, which may be relative to the page. */
export function socketUrl(address: string | URL): string {
  return routeUrl(address, "ws").replace(/^http/, "ws");
}

/** Returns the address over HTTP of one of the server's routes under /v1. */
export function routeUrl(address: string | URL, route: string): string {
  const url = resolve(address);
  if (!url || !/^(http|ws)s?:$/.test(url.protocol)) {
    throw new FreshetError(
      ErrorCode.Setup,
      `"${String(address)}" is not the address of a server: start it with http://, https://, ws:// or wss://`,
    );
  }
  url.protocol = url.protocol.replace("ws", "http");
  url.pathname = url.pathname.replace(/\/*$/, `/v1/${route}`);
  url.hash = "";
  return url.href;
}

function resolve(address: string | URL): URL | undefined {
  try {
    return new URL(address, (globalThis as { location?: Location }).location?.href);
  } catch {
    return undefined;
  }
}
