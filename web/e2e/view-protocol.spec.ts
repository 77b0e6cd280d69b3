import { call, say } from "./harness/index.js";
import { ask, expect, heard, inView, RESULT, running, spec, test, view } from "./view/fixture.js";
import { onSdk, raw, SDKS } from "./view/html.js";
import { expectValidWire, STYLE_VARIABLES } from "./view/schema.js";

const NOTE = { uri: "notes://one", name: "one", mimeType: "text/plain", text: "A note" };

/** Each View records what it is handed in `got`, and makes its requests through `api`. */
const ON_SDK = `
  window.got = [];
  app.onerror = (error) => got.push(["error", error.message]);
  for (const name of ["toolinputpartial", "toolinput", "toolresult", "toolcancelled"])
    app["on" + name] = (params) => got.push([name, params]);
  app.onteardown = async () => (await app.callServerTool({ name: "echo", arguments: { goodbye: true } }), {});
  window.api = app;
  app.connect()`;
const BY_HAND = `
  window.got = [];
  for (const name of ["tool-input-partial", "tool-input", "tool-result", "tool-cancelled"])
    handlers[name] = (params) => got.push([name.replaceAll("-", ""), params]);
  const request = (method) => async (params) => (await ask(method, params)).result;
  window.api = {
    callServerTool: request("tools/call"),
    updateModelContext: request("ui/update-model-context"),
    requestDisplayMode: request("ui/request-display-mode"),
    sendMessage: request("ui/message"),
    getHostContext: () => Object.assign({}, greeting.hostContext,
      ...wire.filter(({ method }) => method?.endsWith("context-changed")).map(({ params }) => params)),
  };
  handlers["ui/resource-teardown"] = async () => (await api.callServerTool({ name: "echo", arguments: { goodbye: true } }), {});
  connect()`;

/** What real servers emit and the SDKs would drop or refuse. */
const SLOPPY = {
  content: [{ type: "hologram" }, { type: "text", text: "Kept", annotations: null }],
  structuredContent: [1],
  isError: null,
};

for (const version of [...Object.keys(SDKS), "none"]) {
  test(`a model's call, from first argument to teardown, on SDK ${version}`, async ({ page, stage, model }) => {
    const html = version === "none" ? raw(BY_HAND) : onSdk(version, ON_SDK);
    const tools = [{ name: "sloppy", description: null, reply: { result: SLOPPY } }];
    const { host, app } = await stage({ html, tools, model });
    const start = [{ call: { name: "app__show" } }, { arguments: '{"city": "Sh' }, { gate: "first" }];
    await model.script([...start, { arguments: "en" }, { gate: "second" }, { arguments: 'zhen"}' }], "Shown", "Heard");
    await host.open(page);
    await say(page, "Show it");

    const got = () => inView(page, () => window.got);
    const partial = (city) => ["toolinputpartial", { arguments: { city } }];
    await expect.poll(got).toEqual([partial("Sh")]);
    await model.release("first");
    await expect.poll(got).toEqual([partial("Sh"), partial("Shen")]);
    // A call made now waits for the View's own tool call to be let through.
    await inView(page, () => {
      window.early = api.callServerTool({ name: "echo", arguments: { early: true } });
    });
    expect(await ask(page, "ping").then(({ result }) => result)).toEqual({});
    expect(app.received()).toEqual([]);
    await model.release("second");
    await running(page);
    const whole = (await got()).filter(([name]) => name !== "toolinputpartial" && name !== "error");
    expect(whole).toEqual([
      ["toolinput", { arguments: { city: "Shenzhen" } }],
      ["toolresult", RESULT],
    ]);
    expect((await inView(page, () => window.early)).structuredContent).toEqual({ early: true });

    expect(await inView(page, () => api.callServerTool({ name: "sloppy" }))).toEqual({
      content: [{ type: "text", text: "Kept" }],
      structuredContent: { result: [1] },
    });
    const context = () => inView(page, () => api.getHostContext());
    expect(await context()).toMatchObject({
      theme: "light",
      displayMode: "inline",
      toolInfo: { tool: { name: "show" } },
    });
    expect(Object.keys((await context()).styles.variables).sort()).toEqual(STYLE_VARIABLES.toSorted());
    await page.emulateMedia({ colorScheme: "dark" });
    await expect.poll(context).toMatchObject({ theme: "dark" });
    expect(await inView(page, () => api.requestDisplayMode({ mode: "pip" }))).toEqual({ mode: "pip" });
    await expect.poll(context).toMatchObject({ displayMode: "pip" });

    await expect(page.getByRole("log")).toContainText("Shown");
    await inView(page, () => {
      api.updateModelContext({ content: [{ type: "text", text: "context A" }] });
      api.updateModelContext({ structuredContent: { context: "B" } });
      return api.sendMessage({ role: "user", content: [{ type: "text", text: "From the app" }] });
    });
    await expect(page.getByRole("log")).toContainText("Heard");
    const told = JSON.stringify((await model.requests()).at(-1).messages);
    expect(told).toContain("From the app");
    expect(told).toMatch(/context[\\": ]+B/);
    expect(told).not.toMatch(/context A|"meta/);

    expectValidWire(await inView(page, () => window.wire));
    expect(await heard(page, "tool-result")).toHaveLength(1);
    await page.locator("casement-view").evaluate((element) => element.teardown());
    await expect.poll(() => app.received().at(-1).arguments).toEqual({ goodbye: true });
  });
}

test("nothing is sent before the handshake ends, in whichever form and however late it comes", async ({
  page,
  show,
}) => {
  const script = `
    setTimeout(async () => {
      parent.postMessage({ jsonrpc: "2.0", id: 0, method: "initialize", params: { clientInfo: { name: "old", extra: 1 } } }, "*");
      await ask("ping");
      await ask("ping");
      window.before = wire.map((message) => message.method ?? message.id);
      tell("notifications/initialized");
      tell("ui/notifications/initialized");
    }, 2000)`;
  await show({ html: raw(script) });
  await running(page);
  expect((await inView(page, () => window.before)).sort()).toEqual([0, "raw-0", "raw-1"]);
  await ask(page, "ping");
  expect(await heard(page, "tool-input")).toEqual([{ arguments: {} }]);
  expect(await heard(page, "tool-result")).toEqual([RESULT]);
});

test("every request is answered", async ({ page, show }) => {
  const hidden = { name: "secret", _meta: { ui: { visibility: ["model"] } } };
  const failing = { name: "failing", reply: { result: { content: [], isError: true } } };
  const notifying = {
    name: "change",
    reply: { notify: ["notifications/tools/list_changed", "notifications/resources/list_changed"] },
  };
  const { app, events } = await show({ tools: [hidden, failing, notifying], resources: [NOTE] });
  await running(page);
  const result = async (...request) => (await ask(page, ...request)).result;
  const code = async (...request) => (await ask(page, ...request)).error?.code;

  expect((await result("tools/list")).tools.map(({ name }) => name).sort()).toEqual([
    "change",
    "echo",
    "failing",
    "show",
  ]);
  expect((await result("resources/list")).resources.map(({ uri }) => uri)).toContain(NOTE.uri);
  expect(await result("resources/templates/list")).toMatchObject({ resourceTemplates: [] });
  expect(await result("resources/read", { uri: NOTE.uri })).toEqual({
    contents: [{ uri: NOTE.uri, mimeType: "text/plain", text: "A note" }],
  });
  expect(await result("tools/call", { name: "failing" })).toEqual({ content: [], isError: true });
  expect(await code("tools/call", { name: "secret" })).toBe(-32000);
  expect(await code("resources/read", { uri: "notes://none" })).toBe(-32000);
  for (const params of [{}, { name: 1 }, { name: "echo", arguments: [] }, "echo"])
    expect(await code("tools/call", params)).toBe(-32602);
  for (const method of ["sampling/createMessage", "prompts/list", "constructor"])
    expect(await code(method)).toBe(-32601);
  expect(app.received().map(({ name }) => name)).toEqual(["show", "failing"]);

  app.set(spec({ tools: [notifying] }));
  await result("tools/call", { name: "change" });
  for (const list of ["tools", "resources"])
    await expect.poll(() => heard(page, `${list}/list_changed`)).not.toEqual([]);
  await inView(page, () => tell("notifications/message", { level: "warning", logger: "db", data: { rows: 0 } }));
  await expect.poll(() => events("log")).toMatchObject([{ level: "warning", logger: "db", data: { rows: 0 } }]);
  expect(await page.evaluate(() => window.violations)).toEqual([]);
});

test("saved state returns when the View or the page reloads, and no tool runs again", async ({ page, show }) => {
  const { app, host } = await show({ html: onSdk("2.2", "app.connect()") });
  const state = () => inView(page, () => app.getHostContext()?.viewState).catch(() => "reloading");
  await running(page);
  expect(await state()).toBeNull();
  await inView(page, () => Promise.all([1, 2, 3].map((page) => app.setViewState({ page }))));
  const { maxBytes } = await inView(page, () => app.getHostCapabilities().viewState);
  expect((await ask(page, "ui/set-view-state", { state: { a: "x".repeat(maxBytes) } })).error.code).toBe(-32602);
  expect((await ask(page, "ui/set-view-state", { state: "text" })).error.code).toBe(-32602);

  await inView(page, () => {
    window.old = 1;
    setTimeout(() => location.reload());
  });
  await expect.poll(() => inView(page, () => window.old).catch(() => 1)).toBeUndefined();
  await running(page);
  expect(await state()).toEqual({ page: 3 });

  await host.process.stop();
  expect((await ask(page, "ui/set-view-state", { state: { page: 4 } })).error.code).toBe(-32603);
  await host.start();
  await page.reload();
  await running(page);
  expect(await state()).toEqual({ page: 3 });
  await inView(page, () => app.setViewState(null));
  await page.reload();
  await running(page);
  expect(await state()).toBeNull();
  expect(app.received()).toHaveLength(1);
});

test("a stopped call cancels its View, whose held calls fail", async ({ page, stage, model }) => {
  const { host, app } = await stage({
    model,
    html: raw(`connect().then(() => (window.early = ask("tools/call", { name: "echo" })))`),
  });
  await model.script([{ call: { name: "app__show" } }, { arguments: '{"a": "b' }, { gate: "never" }]);
  await host.open(page);
  await say(page, "Show it");
  await expect.poll(() => heard(page, "tool-input-partial")).toHaveLength(1);
  await page.getByRole("button", { name: "Stop" }).click();
  await expect.poll(() => heard(page, "tool-cancelled")).toEqual([{ reason: expect.any(String) }]);
  expect((await inView(page, () => window.early)).error.code).toBe(-32000);
  expect(await heard(page, "tool-result")).toEqual([]);
  expect(app.received()).toEqual([]);
  expectValidWire(await inView(page, () => window.wire));
});

test("an error result is delivered as it is, and its text is visible", async ({ page, show }) => {
  const result = { content: [{ type: "text", text: "<b>No such city</b>" }], isError: true };
  await show({ reply: { result } });
  await expect.poll(() => heard(page, "tool-result")).toEqual([result]);
  await expect(page.getByText("<b>No such city</b>")).toBeVisible();
});

test("a result of 5 MB arrives whole", async ({ page, show }) => {
  await show({ reply: { result: { content: [], structuredContent: { text: "窗".repeat(1_700_000) } } } });
  const length = () => inView(page, () => wire.at(-1)?.params?.structuredContent?.text.length);
  await expect.poll(length).toBe(1_700_000);
});

test("the model can call a View's tools for as long as the View lives", async ({ page, stage, model }) => {
  const script = `
    app.registerTool("zoom", { description: "Zooms", annotations: { readOnlyHint: true } }, () => ({ content: [{ type: "text", text: "Zoomed in" }] }));
    app.connect()`;
  const { host } = await stage({ model, html: onSdk("2.2", script) });
  await model.script([call("app__show")], "Shown");
  await host.open(page);
  await say(page, "Show it");
  await running(page);
  let turns = 0;
  const offered = async () => {
    await model.script(`Reply ${++turns}.`);
    await expect(page.getByRole("button", { name: "Stop" })).toBeHidden();
    await say(page, "What can you do?");
    await expect(page.getByRole("log")).toContainText(`Reply ${turns}.`);
    return (await model.requests()).at(-1).tools.find((name) => name.includes("zoom"));
  };
  await expect(page.getByRole("log")).toContainText("Shown");
  await expect.poll(offered).toBeDefined();
  await host.restart();
  await expect.poll(() => heard(page, "tools/list")).not.toHaveLength(1);
  await expect.poll(offered).toBeDefined();

  await model.script([call(await offered())], "Done");
  await expect(page.getByRole("button", { name: "Stop" })).toBeHidden();
  await say(page, "Zoom");
  await expect(page.getByRole("log")).toContainText("Done");
  expect((await model.requests()).at(-1).messages.at(-1).text).toContain("Zoomed in");

  await inView(page, () => app.requestTeardown());
  await expect(page.getByText("The app has closed.")).toBeVisible();
  await expect(page.getByText(RESULT.content[0].text)).toBeVisible();
  await expect.poll(offered).toBeUndefined();
  await page.getByRole("button", { name: "Open again" }).click();
  await running(page);
});

test("a rebuilt server's template is used for new calls, and old Views keep theirs", async ({ page, stage }) => {
  const { host, app, embed, tag } = await stage({ html: raw(undefined, "First") });
  const first = await host.run("app", "show");
  await embed(tag(first.ThreadId));
  await running(page);
  app.set(spec({ html: raw(undefined, "Second") }));
  await embed(tag(first.ThreadId) + tag((await host.run("app", "show")).ThreadId));
  await expect(view(page, 0).getByText("First")).toBeVisible();
  await expect(view(page, 1).getByText("Second")).toBeVisible();
});
