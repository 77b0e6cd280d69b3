// The Views that the tests show.
import { buildSync } from "esbuild";
import { WEB } from "../harness/index.js";

/** Speaks the protocol by hand: `ask`, `tell`, `connect`, and `wire`, which holds every message from the host. */
export const RAW = `
  const wire = (window.wire = []);
  const waiting = new Map();
  window.handlers = {};
  window.tell = (method, params) => parent.postMessage({ jsonrpc: "2.0", method, params }, "*");
  window.ask = (method, params) => new Promise((resolve) => {
    const id = "raw-" + waiting.size;
    waiting.set(id, resolve);
    parent.postMessage({ jsonrpc: "2.0", id, method, params }, "*");
  });
  window.log = (data) => tell("notifications/message", { level: "info", data });
  window.connect = async (appCapabilities = {}) => {
    const appInfo = { name: "raw", version: "1" };
    window.greeting = (await ask("ui/initialize", { appInfo, appCapabilities, protocolVersion: "2026-01-26" })).result;
    tell("ui/notifications/initialized");
  };
  addEventListener("message", async ({ source, data }) => {
    if (source !== parent) return;
    wire.push(data);
    if (!data.method) return waiting.get(data.id)?.(data.error ? { error: data.error } : { result: data.result });
    const handler = handlers[data.method.replace("ui/notifications/", "")];
    const result = await handler?.(data.params);
    const answer = handler ? { result } : { error: { code: -32601, message: "Method not found" } };
    if ("id" in data && !window.app) parent.postMessage({ jsonrpc: "2.0", id: data.id, ...answer }, "*");
  });`;

/** A View with no SDK. */
export const raw = (script = "connect()", body = "<p>A View</p>") =>
  `<!doctype html><meta charset="utf-8"><body>${body}<script>${RAW};${script}</script>`;

export const SDKS = { "1.0": "ext-apps-1.0", "1.7": "ext-apps-1.7", "2.2": "@modelcontextprotocol/ext-apps" };

/** A View on a real SDK, whose `App` is `app`. `script` must connect it. */
export function onSdk(version: string, script: string, body = "<p>A View</p>") {
  const { outputFiles } = buildSync({
    stdin: { contents: `export { App } from "${SDKS[version]}/app-with-deps"`, resolveDir: WEB },
    bundle: true,
    minify: true,
    globalName: "sdk",
    write: false,
  });
  const create = `window.app = new sdk.App({ name: "sdk", version: "1" }, {}, { autoResize: true })`;
  return raw(`${outputFiles[0].text};${create};${script}`, body);
}
