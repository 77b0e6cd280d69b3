import http from "node:http";
import { io } from "socket.io-client";
import { CommonClient } from "tencentcloud-sdk-nodejs-common";
import { test as base, expect, type Host } from "../harness/index.js";

export const URI = "ui://todo/list";
export const HTML = "<!doctype html><p>待办</p>";
export const RESULT = {
  content: [{ type: "text", text: "1 todo" }],
  structuredContent: { items: [{ id: 1, title: "写周报" }] },
  _meta: { viewUUID: "v1" },
};

/** A plugin whose tools have no annotations. `add_todo` echoes its arguments. */
const TODO = {
  tools: [
    { name: "show_todos", _meta: { ui: { resourceUri: URI } }, reply: { result: RESULT } },
    { name: "add_todo" },
    { name: "fail", reply: { result: { content: [{ type: "text", text: "No" }], isError: true } } },
  ],
  resources: [{ uri: URI, text: HTML, _meta: { ui: { csp: { connectDomains: ["https://api.example.com"] } } } }],
};

/** The last one takes over from the first, as when a key is rotated. */
const CREDENTIALS = [["acme"], ["globex"], ["acme-2", "acme"]].map(
  ([id, tenant = id]) =>
    `[[credentials]]\nsecret_id = "${id}"\nsecret_key = "${id}-secret"\napp_key = "${tenant}-app"\ntenant = "${tenant}"\n`,
);

/** Calls actions through Tencent's Node SDK. An agent of its own keeps it from using `http_proxy`. */
export function backend(host: Host, secretId = "acme", secretKey = `${secretId}-secret`) {
  const client = new CommonClient(new URL(host.url).host, "2026-05-20", {
    credential: { secretId, secretKey },
    profile: { httpProfile: { protocol: "http://", agent: new http.Agent() } },
  });
  return (action: string, request = {}) => client.request(action, request);
}

/** A stock Socket.IO client that keeps every event. */
class Connection {
  readonly events = [];
  readonly socket;
  #read = 0;

  constructor(url: string, token: string, options = {}) {
    const settings = { path: "/adp/v2/chat/conn/", auth: { token }, transports: ["websocket"], reconnection: false };
    this.socket = io(url, { ...settings, forceNew: true, ...options });
    this.socket.onAny((name, event) => {
      expect(event.Type).toBe(name);
      this.events.push(event);
    });
  }

  opened(): Promise<Connection> {
    return new Promise((resolve, reject) =>
      this.socket.once("connect", () => resolve(this)).once("connect_error", reject),
    );
  }

  say(ConversationId: string, Text: string, more = {}) {
    const Request = { RequestId: "r1", ConversationId, Contents: [{ Type: "text", Text }], Incremental: true, ...more };
    this.socket.emit("request", { Type: "request", Request });
  }

  act(action: string, request = {}) {
    return this.socket.emitWithAck(action, request);
  }

  /** The next event of this type, after the one that was returned last. */
  async next(type: string) {
    const find = () => this.events.findIndex((event, index) => index >= this.#read && event.Type === type);
    await expect.poll(find, { intervals: [10], message: `waiting for ${type}` }).not.toBe(-1);
    this.#read = find() + 1;
    return this.events[this.#read - 1];
  }
}

export const test = base.extend<{
  todo: { toml(id: string): string; received(): { name: string }[] };
  host: Host;
  connect: (token: string, options?: object) => Promise<Connection>;
}>({
  todo: async ({ plugin }, use) => use(plugin(TODO)),

  host: async ({ serve, model, todo }, use) => {
    const host = await serve({ model, toml: CREDENTIALS.join("") + todo.toml("todo") });
    const status = async () => (await backend(host)("DescribePlugin", { PluginId: "todo" })).Plugin.Status;
    await expect.poll(status).toBe(1);
    await use(host);
  },

  connect: async ({ host }, use) => {
    const connections: Connection[] = [];
    await use((token, options) => {
      connections.push(new Connection(host.url, token, options));
      return connections.at(-1).opened();
    });
    for (const { socket } of connections) socket.close();
  },
});
