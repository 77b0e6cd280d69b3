import { ask, audited, expect, inView, RESULT, running, spec, test, URI, view } from "./view/fixture.js";
import { raw } from "./view/html.js";

const TEXT = RESULT.content[0].text;

for (const [step, script] of [
  ["ui/initialize", ""],
  ["ui/notifications/initialized", `ask("ui/initialize", {})`],
]) {
  test(`a View that never sends ${step} gives way to its text`, async ({ page, show }) => {
    const { host, events } = await show({ html: raw(script), toml: "[limits]\nview_handshake_seconds = 3" });
    await expect(page.getByRole("status")).toContainText(`did not send ${step} within 3 s`);
    await expect(page.getByText(TEXT)).toBeVisible();
    await expect(page.locator("iframe")).toHaveCount(0);
    expect(await events("error")).toMatchObject([{ stage: "handshake" }]);
    await expect.poll(() => audited(host)).toContain(`did not send ${step}`);
  });
}

test("a View that cannot be read says why", async ({ page, stage }) => {
  const { host, app, embed, tag, events } = await stage();
  app.set({ ...spec(), resources: [{ uri: URI, reply: { error: { code: -32603, message: "Not built yet" } } }] });
  await embed(tag((await host.run("app", "show")).ThreadId) + tag("x".repeat(32)));
  await expect(page.getByRole("status").first()).toContainText("Not built yet");
  await expect(page.getByText(TEXT)).toBeVisible();
  await expect.poll(() => events("error")).toMatchObject([{ stage: "read" }, { stage: "read" }]);
});

test("a page that may not frame Casement is told so", async ({ page, show }) => {
  const { host } = await show({ frameSrc: () => "" });
  await expect(page.getByRole("status")).toContainText(`Check that this page may frame ${host.url}`);
  await expect(page.getByText(TEXT)).toBeVisible();
});

test("a View that leaves for another page gives way to its text, and one that rewrites itself does not", async ({
  page,
  show,
  site,
}) => {
  await show();
  await running(page);
  await inView(
    page,
    () =>
      void setTimeout(() => {
        document.write("<p>Rewritten</p>");
        document.close();
      }),
  );
  await page.waitForTimeout(1500);
  await expect(view(page).getByText("Rewritten")).toBeVisible();
  await inView(page, (url) => void setTimeout(() => location.assign(url)), (await site()).url);
  await expect(page.getByRole("status")).toContainText("tried to go to another page");
  await expect(page.getByText(TEXT)).toBeVisible();
});

test("the badge opens an inspector that explains what was blocked, thrown, said and told", async ({
  page,
  show,
  site,
}) => {
  const [declared, other] = [await site(), await site()];
  const script = `
    connect().then(async () => {
      fetch("${other.url}/data").catch(() => {});
      new Image().src = "${other.url}/a.png";
      log("<i>Hello</i>");
      await ask("ui/update-model-context", { content: [{ type: "text", text: "Row 7 is selected" }] });
      throw new Error("Out of cheese");
    })`;
  const { host } = await show({ html: raw(script), ui: { csp: { connectDomains: [declared.url, "*"] } } });
  await expect(page.getByRole("button", { name: `Can reach localhost:${declared.port}` })).toBeVisible();
  await page.getByRole("button", { name: "4 problems" }).click();
  const inspector = page.getByRole("complementary");
  await expect(inspector.locator("[aria-current=true]")).toHaveText("running");
  for (const list of ["connect", "resource"])
    await expect(inspector).toContainText(`"csp": { "${list}Domains": ["${other.url}"] }`);
  await expect(inspector).toContainText("Out of cheese");
  const tab = (name: string) => inspector.getByRole("button", { name, exact: true }).click();
  await tab("Messages");
  await inspector.getByRole("button", { name: /ui\/update-model-context \d+ ms/ }).click();
  await expect(inspector).toContainText('"text": "Row 7 is selected"');
  await tab("Logs");
  await expect(inspector).toContainText("<i>Hello</i>");
  await tab("Model");
  await expect(inspector).toContainText(TEXT);
  await expect(inspector).toContainText("Row 7 is selected");
  await expect.poll(() => audited(host)).toContain(`${other.url}/data`);
  expect(await page.evaluate(() => window.violations)).toEqual([]);
});

test("malformed messages harm nothing", async ({ page, show }) => {
  await show();
  await running(page);
  await inView(page, () => {
    const cycle = { jsonrpc: "2.0", id: "cycle", method: "ping" };
    cycle.params = cycle;
    const values = [undefined, null, 1, "{", [], {}, { toString: 1 }, 1n, new Map(), cycle];
    const methods = [
      "ui/initialize",
      "ui/notifications/size-changed",
      "notifications/message",
      "casement/report",
      "ui/message",
      "ui/open-link",
      "ui/download-file",
      "ui/request-display-mode",
      "ui/notifications/sandbox-resource-ready",
      "ui/notifications/sandbox-proxy-ready",
    ];
    parent.postMessage(cycle, "*");
    for (const value of values) {
      const fields = {
        height: value,
        level: value,
        data: value,
        content: value,
        contents: value,
        url: value,
        mode: value,
        appCapabilities: value,
        kind: "error",
        message: value,
      };
      for (const target of [parent, top]) target.postMessage(value, "*");
      parent.postMessage({ jsonrpc: "2.0", id: value, method: value, result: value, error: value }, "*");
      for (const method of methods)
        for (const params of [value, fields])
          for (const id of [undefined, 7]) parent.postMessage({ jsonrpc: "2.0", id, method, params }, "*");
    }
  });
  expect((await ask(page, "tools/call", { name: "echo", arguments: { a: 1 } })).result.structuredContent).toEqual({
    a: 1,
  });
  expect(await inView(page, () => wire.find(({ id }) => id === "cycle").error.code)).toBe(-32600);
  await expect(page.getByRole("button", { name: /problem/ })).toBeVisible();
});

const hostile = (act: string) => spec({ html: raw(`handlers["tool-result"] = () => { ${act} }; connect()`) });
const echoes = async (page) =>
  (await ask(page, "tools/call", { name: "echo", arguments: { a: 1 } })).result.structuredContent;

for (const target of ["parent", "top"]) {
  test(`a View that floods its ${target} is stopped, and the rest carry on`, async ({ page, stage, plugin }) => {
    const message = `{ jsonrpc: "2.0", method: "notifications/message", params: { data: 1 } }`;
    const flooder = plugin(
      hostile(`setInterval(() => { for (let n = 0; n < 200; n++) ${target}.postMessage(${message}, "*") })`),
    );
    const { host, embed, tag } = await stage({ toml: flooder.toml("flooder") });
    await embed(tag((await host.run("flooder", "show")).ThreadId) + tag((await host.run("app", "show")).ThreadId));
    await expect(page.getByRole("status")).toContainText("too many messages");
    await running(page);
    expect(await echoes(page)).toEqual({ a: 1 });
  });
}

test("a View that spins for ever holds up neither the page, nor another app, nor its own teardown", async ({
  page,
  stage,
  plugin,
}) => {
  const spinner = plugin(hostile(`log("spinning"); setTimeout(() => { for (;;); })`));
  const { host, embed, tag, logs } = await stage({ toml: spinner.toml("spinner") });
  await embed(tag((await host.run("spinner", "show")).ThreadId) + tag((await host.run("app", "show")).ThreadId));
  await expect.poll(logs).toContain("spinning");
  await running(page);
  expect(await echoes(page)).toEqual({ a: 1 });
  await page
    .locator("casement-view")
    .first()
    .evaluate((element) => element.teardown().then(() => element.remove()));
  await expect(page.locator("iframe")).toHaveCount(1);
});
