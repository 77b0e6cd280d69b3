// The fixtures that every browser test builds on. Whatever a test starts is stopped when it ends.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { Cluster, type ClusterOptions } from "./cluster.js";
import { Host, type HostOptions } from "./host.js";
import { Model } from "./model.js";
import { Plugin } from "./plugin.js";
import { binary, freePort, Process, type Start, WEB } from "./processes.js";
import { Site } from "./site.js";

export { call } from "./model.js";
export { binary, expect, freePort, type Host, WEB };

interface Fixtures {
  /** Makes an empty folder. */
  folder: () => string;
  start: Start;
  serve: (options?: HostOptions) => Promise<Host>;
  cluster: (options?: ClusterOptions) => Promise<Cluster>;
  model: Model;
  plugin: (spec: unknown) => Plugin;
  site: () => Promise<Site>;
}

export const test = base.extend<Fixtures>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern.
  folder: async ({}, use) => {
    const root = fs.mkdtempSync(path.join(os.tmpdir(), "casement-e2e-"));
    await use(() => fs.mkdtempSync(`${root}/`));
    // A browser's children can still be writing to its profile just after it has exited.
    await expect(() => fs.rmSync(root, { recursive: true, force: true })).toPass();
  },

  start: async ({ folder }, use, info) => {
    const started: Process[] = [];
    await use((command, options) => {
      started.push(new Process(command, { ...options, env: { HOME: folder(), ...options?.env } }));
      return started.at(-1);
    });
    await Promise.all(started.map((child) => child.stop()));
    if (info.status === info.expectedStatus) return;
    for (const { command, stderr } of started)
      if (stderr) await info.attach(path.basename(command[0]), { body: stderr });
  },

  cluster: async ({ start, folder }, use) => use((options = {}) => Cluster.create(start, folder(), options)),

  serve: async ({ start, folder, cluster }, use) => {
    await use(async (options = {}) => {
      if (process.env.CASEMENT_CLUSTER) return cluster(options);
      const host = new Host(start, folder(), options.port ?? (await freePort()), options);
      await host.start();
      return host;
    });
  },

  model: async ({ start }, use) => use(new Model(await start([binary("scripted-model")]).firstLine())),

  plugin: async ({ folder }, use) => use((spec) => new Plugin(folder(), spec)),

  // biome-ignore lint/correctness/noEmptyPattern: as above.
  site: async ({}, use) => {
    const sites: Site[] = [];
    await use(async () => {
      const site = new Site();
      sites.push(site);
      await site.start();
      return site;
    });
    for (const site of sites) site.stop();
  },

  // An uncaught error in Casement's own script fails the test. Views may throw.
  context: async ({ context }, use) => {
    const errors: string[] = [];
    context.on("weberror", (event) => errors.push(event.error().stack ?? ""));
    await use(context);
    expect(errors.filter((stack) => /\/static\/|\/embed\.js/.test(stack))).toEqual([]);
  },
});

/** The document of a View, inside its proxy: the last on the page, or the one at `index`. */
export const view = (scope: Page | Locator, index = -1) =>
  scope.locator("casement-view").nth(index).frameLocator("iframe").frameLocator("iframe");

export const composer = (page: Page) => page.locator("casement-composer").getByRole("textbox");

/** Types a message and sends it. */
export async function say(page: Page, text: string) {
  await composer(page).fill(text);
  await composer(page).press("Enter");
}

/** Runs an official example server from npm. Add `--stdio`, or give it a `PORT`, which it binds on loopback only. */
export const example = (name: string) => [
  process.execPath,
  "--require",
  path.join(import.meta.dirname, "loopback.cjs"),
  path.join(WEB, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`),
];
