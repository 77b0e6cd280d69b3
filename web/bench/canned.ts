import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";
import { test as base } from "../e2e/harness/index.js";

const CACHED = { ttlMs: 3_600_000, cacheScope: "public" };

/** An MCP server whose replies are written beforehand, so that a large one takes none of the time that is measured. */
function cannedServer({ tools, resources }) {
  const listed = tools.map(({ reply, ...tool }) => ({ inputSchema: { type: "object" }, ...tool }));
  const contents = resources.map((item) => ({ mimeType: "text/html;profile=mcp-app", _meta: { ui: {} }, ...item }));
  const serverInfo = { name: "canned", version: "1" };
  const results = Object.entries({
    initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {}, resources: {} }, serverInfo },
    "tools/list": { tools: listed, ...CACHED },
    "resources/read": { contents, ...CACHED },
    "tools/call": tools[0].reply?.result ?? { content: [] },
  });
  const replies = new Map(
    results.map(([method, result]) => [method, Buffer.from(`"result":${JSON.stringify(result)}}`)]),
  );
  return http.createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method } = await json(request);
    if (id === undefined) return response.writeHead(202).end();
    response
      .writeHead(200, { "content-type": "application/json" })
      .write(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},`);
    response.end(replies.get(method) ?? '"error":{"code":-32601,"message":"Method not found"}}');
  });
}

export const test = base.extend({
  /** Starts Casement with one such server as its plugin. */
  serveCanned: async ({ serve }, use) => {
    const servers: http.Server[] = [];
    await use(async (spec) => {
      const server = cannedServer(spec);
      servers.push(server);
      await once(server.listen(0, "127.0.0.1"), "listening");
      return serve({ toml: `[plugins.sample]\nurl = "http://127.0.0.1:${server.address().port}/mcp"` });
    });
    for (const server of servers) server.close().closeAllConnections();
  },
});
