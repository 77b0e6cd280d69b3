import type { Page } from "@playwright/test";
import { expect, view } from "../harness/index.js";

export const log = (page: Page) => page.getByRole("log");
export const button = (page: Page, name: string | RegExp) => page.getByRole("button", { name, exact: true });
export const prompt = (page: Page) => page.getByRole("alertdialog");
export const conversationId = (page: Page) => new URL(page.url()).pathname.split("/")[2];

/** A tab in the background draws once a second, so a click there is slow, and can miss a nested frame. */
export async function inFront(page: Page) {
  await page.bringToFront();
  return page;
}

export async function addTodo(page: Page, title: string) {
  await view(page).getByRole("textbox", { name: "New todo" }).fill(title);
  await button(view(page), "Add").click();
  await expect(view(page).getByRole("checkbox", { name: title })).toBeVisible();
}

/** A tool named `show` with a View, for the fixture server. `script` runs after the handshake and may call `ask`. */
export function app({ title = "Sample", body = "", script = "", tool = {}, tools = [] } = {}) {
  const text = `<!doctype html><body style="margin:0">${body}<script type="module">
    const waiting = [];
    const tell = (method, params, id) => parent.postMessage({ jsonrpc: "2.0", id, method, params }, "*");
    const ask = (method, params) => new Promise((resolve) => tell(method, params, waiting.push(resolve) - 1));
    addEventListener("message", ({ data }) => {
      if (!data.method) waiting[data.id](data);
      else if ("id" in data) parent.postMessage({ jsonrpc: "2.0", id: data.id, result: {} }, "*");
      else if (data.method.endsWith("tool-result")) document.body.dataset.result = JSON.stringify(data.params);
    });
    await ask("ui/initialize", { appInfo: { name: "a", version: "1" }, appCapabilities: {}, protocolVersion: "2026-01-26" });
    tell("ui/notifications/initialized", {});
    tell("ui/notifications/size-changed", { height: document.body.offsetHeight });
    ${script}
  </script>`;
  const uri = "ui://sample/view.html";
  return {
    tools: [{ name: "show", title, _meta: { ui: { resourceUri: uri } }, ...tool }, ...tools],
    resources: [{ uri, text }],
  };
}

export const READ_ONLY = { annotations: { readOnlyHint: true } };
export const DESTRUCTIVE = { annotations: { destructiveHint: true } };
export const replying = (text: string, more = {}) => ({
  reply: { result: { content: [{ type: "text", text }], ...more } },
});
