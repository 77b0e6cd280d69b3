// The baseline: `CallMCPTool` relayed by the official TypeScript SDK, and as little else as will do.
// It checks no schema or policy, and its audit line is written but never synced, all of which favours it.
import { createWriteStream } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const { PORT, PLUGIN_URL, AUDIT_FILE, TOKEN } = process.env;
const audit = createWriteStream(AUDIT_FILE);
const plugin = new Client({ name: "baseline", version: "1.0.0" });
await plugin.connect(new StreamableHTTPClientTransport(new URL(PLUGIN_URL)));

createServer(async (request, response) => {
  if (request.method === "GET") return response.end();
  if (request.headers.authorization !== `Bearer ${TOKEN}`) return response.writeHead(401).end();
  const call = await json(request);
  const line = JSON.stringify([Date.now(), call.ThreadId, call.ToolName, call.Arguments.slice(0, 2048)]);
  await new Promise((written) => audit.write(`${line}\n`, written));
  const result = await plugin.callTool({ name: call.ToolName, arguments: JSON.parse(call.Arguments) });
  response.writeHead(200, { "content-type": "application/json" });
  response.end(JSON.stringify({ Result: JSON.stringify(result) }));
}).listen(Number(PORT), "127.0.0.1");
