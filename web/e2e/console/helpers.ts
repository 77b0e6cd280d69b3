import fs from "node:fs";
import type { Page } from "@playwright/test";
import { app, button, DESTRUCTIVE, inFront, replying } from "../chat/helpers.js";
import { type Host, view } from "../harness/index.js";

export const PINNED = 'templates = "pinned"\n';
export const SECOND_PERSON = '[plugins.sample.tools.erase]\napproval = "second_person"\n';

/** A server whose View shows `label`, and has a button that calls the destructive tool `erase`. */
export function release(label: string, { ui = {}, erase = DESTRUCTIVE, text = "The tool's text" } = {}) {
  const spec = app({
    body: `\n<h1>${label}</h1>\n<button id=erase>Erase</button><output></output>\n`,
    script: `erase.onclick = async () => {
      document.querySelector("output").value = JSON.stringify(await ask("tools/call", { name: "erase", arguments: { id: 7 } }));
    };`,
    tool: replying(text),
    tools: [{ name: "erase", title: "Erase a record", ...replying("Erased"), ...erase }],
  });
  return { ...spec, resources: [{ ...spec.resources[0], _meta: { ui } }], cache: { ttlMs: 0 } };
}

export const erasures = (server) => server.received().filter(({ name }) => name === "erase");

/** Opens the sample app in a new conversation, and returns that conversation's address. */
export async function openApp(page: Page, host: Host) {
  const address = `${host.url}/c/${(await host.run("sample", "show")).ConversationId}`;
  await host.open(page, address);
  return address;
}

export const shownLabel = (page: Page) => view(page).getByRole("heading");

export const pressErase = async (page: Page) => button(view(await inFront(page)), "Erase").click();

/** Whether the View's own script can fetch this address. */
export const reaches = (page: Page, url: string) =>
  view(page)
    .locator("html")
    .evaluate((_, url) => fetch(url, { mode: "no-cors" }).then(Boolean, () => false), url);

export const goTo = async (page: Page, name: string) =>
  (await inFront(page)).getByRole("navigation").getByRole("link", { name }).click();

export const auditRows = (page: Page) => page.locator("casement-audit tbody tr");

export async function exported(page: Page, format: string) {
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, `Export ${format}`).click()]);
  return fs.readFileSync(await download.path(), "utf8");
}

export const jsonLines = (text: string) =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
