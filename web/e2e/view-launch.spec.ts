import fs from "node:fs";
import { button } from "./chat/helpers.js";
import { call, composer, say, view } from "./harness/index.js";
import { audited, expect, heard, inView, running, spec, test, URI } from "./view/fixture.js";
import { raw } from "./view/html.js";

const documentAt = (url: string) => (url.endsWith("?held") ? "held" : (/\/(proxy|view)\//.exec(url)?.[1] ?? []));
const onViewOrigin = (frame) => /^http:\/\/v\w+\.localhost:/.test(frame.url());
const contentOf = (frame) => frame.evaluate(() => (window.wire ? "view" : "held")).catch(() => "gone");
/** What each frame on a View's origin has in it. */
const viewFrames = (page) => Promise.all(page.frames().filter(onViewOrigin).map(contentOf));

/** The View that runs out of sight, once it has been greeted. It is marked, so that it can be told from a new one. */
async function standby(page) {
  await expect.poll(() => viewFrames(page)).toEqual(["view"]);
  const frame = page.frames().find(onViewOrigin);
  await expect.poll(() => frame.evaluate(() => (window.startedAhead = !!window.greeting))).toBe(true);
  return frame;
}

const wasAdopted = (page) => inView(page, () => window.startedAhead === true);
const methods = (page) => inView(page, () => window.wire.flatMap(({ method }) => method?.split("/").pop() ?? []));

test("a View that starts ahead is told nothing and granted nothing until the click adopts it", async ({
  page,
  stage,
}) => {
  const script = `connect({ tools: {} }).then(() => {
    window.echo = ask("tools/call", { name: "echo", arguments: { early: true } });
    ask("resources/read", { uri: "${URI}" });
    ask("ui/message", { role: "user", content: [{ type: "text", text: "Unasked" }] });
    ask("ui/open-link", { url: "https://example.test/" });
    ask("ui/download-file", { contents: [{ type: "resource", resource: { uri: "file:///a.txt", text: "a" } }] });
    ask("ui/set-view-state", { state: { a: 1 } });
    tell("ui/notifications/size-changed", { height: 222 });
  })`;
  const { host, app } = await stage({ html: raw(script) });
  const sent = [];
  page.on("request", (request) => sent.push(request.url()));
  page.on("websocket", (socket) => socket.on("framesent", ({ payload }) => sent.push(payload)));
  await host.open(page);
  const frame = await standby(page);
  // It can neither be seen nor be clicked, even while it is laid out.
  const backstage = page.locator(".backstage");
  await backstage.evaluate((element) => element.querySelector("div div div").toggleAttribute("data-awake", true));
  await expect(backstage).toHaveCSS("opacity", "0");
  await frame.evaluate(() => addEventListener("pointerdown", () => window.wire.push("clicked")));
  const { x, y, width: across } = await backstage.boundingBox();
  await page.mouse.click(x + across / 2, y + 60);
  await composer(page).pressSequentially("Some time passes", { delay: 20 });
  const [answer, ...more] = await frame.evaluate(() => window.wire);
  expect(more).toEqual([]);
  expect(sent.filter((text) => /CallMCP|ReadMCP|ViewState|ViewTools|ReportView|RunTool/.test(text))).toEqual([]);
  expect(app.received()).toEqual([]);
  expect(audited(host)).not.toMatch(/"(call|read|link|download)"/);
  await expect(page.getByRole("alertdialog")).toBeHidden();
  await expect(page.getByText("Unasked")).toBeHidden();

  await button(page, "Probe").click();
  await running(page);
  await expect(page).toHaveURL(/\/c\/\w+$/);
  expect(await wasAdopted(page)).toBe(true);
  expect((await methods(page)).slice(0, 2)).toEqual(["tool-input", "tool-result"]);
  const width = await inView(page, () => innerWidth);
  expect(answer.result.hostContext).toMatchObject({
    toolInfo: { tool: { name: "show" } },
    containerDimensions: { width, maxHeight: 600 },
    viewState: null,
  });
  expect((await inView(page, () => window.echo)).result.structuredContent).toEqual({ early: true });
  await expect.poll(() => inView(page, () => innerHeight)).toBe(222);
  // Its message came with no gesture, so it starts no turn.
  await expect(page.getByRole("log").getByText("Unasked")).toBeHidden();
});

test("what changed while it waited reaches a View before its input, in a model's turn too", async ({
  page,
  stage,
  model,
}) => {
  const { host } = await stage({ model });
  await host.open(page);
  await standby(page);
  await page.emulateMedia({ colorScheme: "dark" });
  await model.script([call("app__show")], "Done");
  await say(page, "Show it");
  await running(page);
  expect(await wasAdopted(page)).toBe(true);
  expect(await methods(page)).toEqual(["host-context-changed", "tool-input", "tool-result"]);
  expect((await heard(page, "host-context-changed"))[0].theme).toBe("dark");
});

test("a View of a template that has since changed gets nothing, and is removed", async ({ page, stage }) => {
  const { host, app } = await stage({ cache: { ttlMs: 0 } });
  await host.open(page);
  await standby(page);
  app.set(spec({ html: raw("connect()", "<p>Second release</p>") }));
  await button(page, "Probe").click();
  await running(page);
  await expect(view(page).getByText("Second release")).toBeVisible();
  await expect.poll(() => viewFrames(page)).toEqual(["view"]);
});

test("pointing at an app that has waited reads its template again, and a new one replaces it", async ({
  page,
  stage,
}) => {
  const { host, app } = await stage();
  await page.clock.install();
  await host.open(page);
  await standby(page);
  app.set(spec({ html: raw("connect()", "<p>Second release</p>") }));
  await page.clock.fastForward(2500);
  await button(page, "Probe").hover();
  const texts = () =>
    Promise.all(
      page
        .frames()
        .filter(onViewOrigin)
        .map((frame) => frame.content().catch(() => "")),
    );
  await expect.poll(texts).toEqual([expect.stringContaining("Second release")]);
  await standby(page);
  await button(page, "Probe").click();
  await running(page);
  expect(await wasAdopted(page)).toBe(true);
});

test("the app pointed at starts in place of the first, then the last one opened does, and only for a while", async ({
  page,
  stage,
}) => {
  const uri = "ui://app/other.html";
  const { host } = await stage({
    tools: [{ name: "other", title: "Other", _meta: { ui: { resourceUri: uri } } }],
    resources: [{ uri, text: raw() }],
  });
  const waiting = async () => (await standby(page)).evaluate(() => window.greeting.hostContext.toolInfo.tool.name);
  await page.clock.install();
  await host.open(page);
  expect(await waiting()).toBe("show");
  await Promise.all([page.waitForEvent("framedetached"), button(page, "Other").hover()]);
  expect(await waiting()).toBe("other");
  await button(page, "Other").click();
  await running(page);
  await page.waitForURL("**/c/*");
  await page.mouse.move(0, 0);
  await host.open(page);
  expect(await waiting()).toBe("other");
  await page.clock.fastForward(45_000);
  await expect.poll(() => page.frames().length).toBe(1);
});

for (const [reason, options] of Object.entries({
  "a domain": { ui: { csp: { connectDomains: ["https://example.test"] } } },
  "a device": { ui: { permissions: { microphone: {} } } },
  "start_ahead = false": { toml: "start_ahead = false" },
})) {
  test(`with ${reason}, the spare frame runs no app code until the click`, async ({ page, stage }) => {
    const { host } = await stage(options);
    const loads = [];
    page.on("request", (request) => loads.push(documentAt(request.url())));
    await host.open(page);
    await button(page, "Probe").hover();
    await expect.poll(() => viewFrames(page)).toEqual(["held"]);
    const held = page.frames().at(-1);
    await held.waitForLoadState();
    expect(await held.evaluate(() => window.wire)).toBeUndefined();
    await button(page, "Probe").click();
    await running(page);
    expect(await heard(page, "tool-input")).toEqual([{ arguments: {} }]);
    expect(loads.flat()).toEqual(["proxy", "held"]);
  });
}

test("a launch that needs approval runs no app code, before the click or after a denial", async ({ page, stage }) => {
  const { host, app } = await stage({ html: raw("console.log('It ran'); connect()"), toml: 'approval = "ask"' });
  const runs = [];
  page.on("console", (message) => message.text() === "It ran" && runs.push(message));
  await host.open(page);
  await expect.poll(() => viewFrames(page)).toEqual(["held"]);
  await button(page, "Probe").click();
  await expect(button(page, "Approve")).toBeEnabled();
  await button(page, "Deny").click();
  await expect(page.getByRole("alertdialog")).toBeHidden();
  expect([runs, app.received()]).toEqual([[], []]);

  await button(page, "Open an app").click();
  await page.getByRole("dialog").getByRole("button", { name: "Probe" }).click();
  await button(page, "Approve").click();
  await expect.poll(() => runs.length).toBe(1);
});

test("a View that waits is removed when the operator changes its plugin's policy", async ({ page, stage }) => {
  const { host } = await stage();
  await host.open(page);
  await standby(page);
  fs.appendFileSync(host.config, '\napproval = "ask"');
  await host.api("ReloadPlugins", {}, host.token("admin"));
  await expect.poll(() => page.frames().length).toBe(1);
});

test("a tool that is denied, or whose template waits for review, cannot be prepared", async ({ serve, plugin }) => {
  const app = plugin(spec());
  const host = await serve({ toml: `${app.toml("a")}approval = "deny"\n${app.toml("b")}templates = "pinned"` });
  await expect(host.api("PrepareView", { PluginId: "a", ToolName: "show" })).rejects.toThrow("opens no View");
  await expect(host.api("PrepareView", { PluginId: "b", ToolName: "show" })).rejects.toThrow("waiting for review");
});

test("a View that misbehaves out of sight is removed, and the person types on", async ({ page, stage }) => {
  const { host } = await stage();
  for (const script of [
    "for (let n = 0; n < 300; n++) ask('ping')",
    "for (let n = 0; n < 600; n++) top.postMessage(n, '*')",
    "location.reload()",
    // A new frame has a `focus` that the prelude has not replaced.
    "document.body.appendChild(document.createElement('iframe')).contentWindow.focus()",
  ]) {
    await page.goto("about:blank");
    await host.open(page);
    const frame = await standby(page);
    await composer(page).fill("");
    await frame.evaluate(`setTimeout(() => { ${script} })`);
    await expect.poll(() => page.frames().length, script).toBe(1);
    await page.keyboard.type("Still here");
    await expect(composer(page)).toHaveValue("Still here");
  }
  await button(page, "Probe").click();
  await running(page);
  expect(await wasAdopted(page)).toBe(false);
});

test("a View that is taller than the window opens with its top in sight", async ({ page, stage }) => {
  const grow = `connect().then(() => tell("ui/notifications/size-changed", { height: 600 }))`;
  const { host } = await stage({ html: raw(grow) });
  await page.setViewportSize({ width: 1000, height: 500 });
  await host.open(page);
  await button(page, "Probe").click();
  await expect.poll(() => inView(page, () => innerHeight)).toBe(600);
  await expect(button(page, "Go to the latest message")).toBeVisible();
  await expect(button(page, "Inspect")).toBeInViewport({ ratio: 1 });
});

for (const [kilobytes, document] of [
  [100, "held"],
  [600, "view"],
]) {
  test(`a View of ${kilobytes} kB starts ahead in the ${document} document, and its errors name their line`, async ({
    page,
    stage,
  }) => {
    const body = `<!--${"x".repeat(kilobytes * 1000)}-->\n\n<script type="module">\nconnect();\nthrow Error("Oops")</script>`;
    const { host } = await stage({ html: raw("", body) });
    const loads = [];
    page.on("request", (request) => loads.push(documentAt(request.url())));
    await host.open(page);
    await standby(page);
    await button(page, "Probe").click();
    await button(page, "1 problem").click();
    await expect(page.getByText("Oops (line 5)")).toBeVisible();
    expect(loads.flat()).toEqual(["proxy", document]);
  });
}
