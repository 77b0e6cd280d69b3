import { app, button, prompt } from "../chat/helpers.js";
import { test } from "../embed/helpers.js";
import { expect, view } from "../harness/index.js";

const script = `go.onclick = async () => {
  const { result, error } = await ask("tools/call", { name: "whoami" });
  go.textContent = result?.structuredContent.account ?? error.code;
};`;
const notes = (more) => ({
  ...app({
    title: "Notes",
    body: "<button id=go>Who?</button>",
    script,
    tools: [{ name: "whoami", reply: { whoami: true } }],
  }),
  ...more,
});

async function overHttp(start, server) {
  const url = await start([...server.command, "--listen", "127.0.0.1:0"]).firstLine();
  return { url, toml: `[plugins.notes]\nurl = "${url}"\n` };
}

async function openWindow(page, scope = page) {
  const opened = page.waitForEvent("popup");
  await button(scope, "Connect").click();
  return opened;
}

async function authorize(popup, account: string) {
  await popup.getByRole("textbox", { name: "Account" }).fill(account);
  expect(await popup.evaluate(() => window.opener)).toBeNull();
  const closed = popup.waitForEvent("close");
  await button(popup, "Allow").click({ noWaitAfter: true });
  await closed;
}

test("an embedded chat connects by OAuth, offers it again when the token is revoked, and removes it", async ({
  page,
  embedding,
  plugin,
  start,
}) => {
  const { url, toml } = await overHttp(start, plugin(notes({ oauth: {} })));
  const { show, signedIn } = await embedding({ toml });
  await show(`<casement-chat ${signedIn}></casement-chat>`);
  await expect(page.getByText("Connect your account to use notes")).toBeVisible();
  await expect(page.getByText(/not available|Connecting to|No apps yet/)).toHaveCount(0);
  await authorize(await openWindow(page), "ann");
  await button(page, "Notes").click();
  const who = view(page).getByRole("button");
  await who.click();
  await expect(who).toHaveText("ann");

  await fetch(new URL("/oauth/test/revoke", url), { method: "POST" });
  await who.click();
  await button(page, "Not now").click();
  await expect(who).toHaveText("-32000");
  await who.click();
  await authorize(await openWindow(page, prompt(page)), "bob");
  await expect(who).toHaveText("bob");
  await expect(prompt(page)).toHaveCount(0);

  await button(page, "Settings").click();
  await button(page, "Remove").click();
  await expect(page.getByRole("group", { name: "notes" })).toContainText("Not connected");
});

test("a refused authorization says so, and a callback that this window did not begin does nothing", async ({
  page,
  serve,
  plugin,
  start,
}) => {
  const host = await serve({ toml: (await overHttp(start, plugin(notes({ oauth: {} })))).toml });
  await host.open(page);
  const popup = await openWindow(page);
  await button(popup, "Deny").click();
  await expect(popup.getByRole("status")).toContainText("access was not granted");
  await expect(popup).toHaveURL(`${host.url}/connect`);
  expect(await popup.evaluate(() => sessionStorage.length)).toBe(0);

  await page.goto(`${host.url}/connect?code=stolen&state=guessed`);
  await expect(page.getByRole("status")).toContainText("No connection was begun");
  expect((await host.api("DescribeConnectionList")).ConnectionList).toMatchObject([{ Connected: false }]);
});

test("a site that is not allowed cannot begin a connection with a token of its own", async ({
  page,
  serve,
  plugin,
  start,
  site,
}) => {
  const host = await serve({ toml: (await overHttp(start, plugin(notes({ oauth: {} })))).toml });
  const stranger = await site();
  stranger.files["/"] = `<button onclick='window.open("${host.url}/connect")'>Connect</button>
    <script>onmessage = ({ source }) => source.postMessage({ token: "${host.token("mallory")}", pluginId: "notes" }, "*")</script>`;
  await page.goto(stranger.url);
  await expect((await openWindow(page)).getByRole("status")).toContainText("allowed_origins");
});

test("each user enters their own API key", async ({ page, serve, plugin, start }) => {
  const { toml } = await overHttp(start, plugin(notes({ apiKeys: { "key-1": "ann" } })));
  const host = await serve({ toml: `${toml}headers = { X-Api-Key = "{{user.api_key}}" }` });
  await host.open(page);
  await page.getByLabel("API key").fill(" key-1 ");
  await button(page, "Connect").click();
  await button(page, "Notes").click();
  await view(page).getByRole("button").click();
  await expect(view(page).getByRole("button")).toHaveText("ann");

  await host.open(page, "/", "grace");
  await expect(page.getByLabel("API key")).toHaveValue("");
  await expect(button(page, "Notes")).toHaveCount(0);
});
