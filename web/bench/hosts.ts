// The hosts that are compared, each serving one official example over HTTP.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import type { Locator, Page } from "@playwright/test";
import { example, freePort, type Host, WEB } from "../e2e/harness/index.js";
import type { Start } from "../e2e/harness/processes.js";

/** Each example's tool with a View. */
export const EXAMPLES = {
  "basic-vanillajs": { title: "Get Time", tool: "get-time" },
  "basic-react": { title: "Get Time", tool: "get-time" },
  "basic-vue": { title: "Get Time", tool: "get-time" },
  "budget-allocator": { title: "Get Budget Data", tool: "get-budget-data" },
  "sheet-music": { title: "Play Sheet Music", tool: "play-sheet-music" },
  "system-monitor": { title: "Get System Info", tool: "get-system-info" },
  threejs: { title: "Show Three.js Scene", tool: "show_threejs_scene" },
  transcript: { title: "Transcribe Speech", tool: "transcribe" },
};

/** Goes to a host's page, and gives the button that runs the tool. */
export type Visit = (page: Page, title: string, round: number) => Promise<Locator>;

const appButton = (page: Page, title: string) => page.getByRole("button", { name: title }).first();

export const casement =
  (host: Host): Visit =>
  async (page, title, round) => {
    await host.open(page, "/", `person-${round}`);
    return appButton(page, title);
  };

export async function serveExample(start: Start, name: string) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}/mcp`;
  await start(example(name), { env: { PORT: `${port}` } }).answers(url, { anyStatus: true });
  return url;
}

/** Installs a peer in a folder of its own, unless it is there. */
function installed(folder: string, name: string, version: string) {
  const cwd = path.resolve(process.env.PEERS, folder);
  const files = path.join(cwd, "node_modules", name);
  if (!fs.existsSync(files))
    execFileSync("npm", ["install", "--no-audit", "--no-fund", "--prefix", cwd, `${name}@${version}`]);
  return { cwd, files };
}

const QUIET_PEER = {
  NODE_OPTIONS: `--require ${JSON.stringify(path.join(WEB, "bench/offline.cjs"))}`,
  CI: "1",
  DO_NOT_TRACK: "1",
};

async function sunpeak(start: Start, server: string): Promise<Visit> {
  const { cwd, files } = installed("sunpeak", "sunpeak", "0.20.79");
  const port = await freePort();
  const env = { ...QUIET_PEER, SUNPEAK_SANDBOX_PORT: `${await freePort()}`, SUNPEAK_HMR_PORT: `${await freePort()}` };
  const command = [process.execPath, `${files}/bin/sunpeak.js`, "inspect", "--server", server, "--port", `${port}`];
  await start(command, { cwd, env }).answers(`http://127.0.0.1:${port}/`, { anyStatus: true });
  return async (page) => {
    await page.goto(`http://localhost:${port}/`);
    return page.getByRole("button", { name: /^(run|rerun)$/i }).first();
  };
}

async function inspector(start: Start, server: string): Promise<Visit> {
  const { cwd, files } = installed("inspector", "@modelcontextprotocol/inspector", "2.19.0");
  const url = new URL(`http://127.0.0.1:${await freePort()}/?MCP_INSPECTOR_API_TOKEN=${crypto.randomUUID()}`);
  const env = {
    ...QUIET_PEER,
    ...Object.fromEntries(url.searchParams),
    HOST: url.hostname,
    CLIENT_PORT: url.port,
    MCP_SANDBOX_PORT: `${await freePort()}`,
    MCP_APP_ORIGIN_PORT: `${await freePort()}`,
    MCP_AUTO_OPEN_ENABLED: "false",
    MCP_INSPECTOR_SECRET_STORE: "memory",
  };
  const launcher = [process.execPath, `${files}/clients/launcher/build/index.js`];
  const command = [...launcher, "--web", "--transport", "http", "--server-url", server];
  await start(command, { cwd, env }).answers(url.origin, { anyStatus: true });
  return async (page, title) => {
    await page.goto(url.href);
    // The switch connects the server. Its input is covered by its label.
    await page.getByRole("switch").first().click({ force: true });
    await page.getByText("Apps", { exact: true }).first().click();
    return appButton(page, title);
  };
}

/** None, unless `PEERS` names a folder to install them in. */
export async function peers(start: Start, server: string): Promise<Record<string, Visit>> {
  if (!process.env.PEERS) return {};
  if (Number.parseInt(process.versions.node, 10) < 22) throw new Error("The peers need Node 22 or later.");
  return { sunpeak: await sunpeak(start, server), Inspector: await inspector(start, server) };
}
