import { ask, expect, frameHeight, heard, inView, running, test, view } from "./view/fixture.js";
import { onSdk, raw } from "./view/html.js";

const resize = (page, size) => inView(page, (size) => tell("ui/notifications/size-changed", size), size);
const mode = async (page, mode: string) => (await ask(page, "ui/request-display-mode", { mode })).result.mode;
const button = (page, name: string) => page.getByRole("button", { name, exact: true });

test("the frame follows the height up to the limit, and the page owns the width", async ({ page, show }) => {
  const { events } = await show({ css: "casement-view { width: 502px }", ui: { prefersBorder: true } });
  await running(page);
  expect(await frameHeight(page)).toBe(50);
  expect(await inView(page, () => greeting.hostContext.containerDimensions)).toEqual({ width: 500, maxHeight: 600 });
  await resize(page, { width: 9000, height: 320.2 });
  await expect.poll(() => frameHeight(page)).toBe(321);
  for (const height of [-5, 0, "700", null]) await resize(page, { height });
  await resize(page, { height: 1e9 });
  await expect.poll(async () => (await events("size")).map(({ height }) => height)).toEqual([321, 600]);
  expect(await inView(page, () => innerWidth)).toBe(500);

  await page.locator("casement-view").evaluate((element) => {
    element.setAttribute("max-height", "200");
    element.style.width = "302px";
  });
  await expect.poll(() => frameHeight(page)).toBe(200);
  await expect
    .poll(async () => (await heard(page, "context-changed")).at(-1))
    .toEqual({ containerDimensions: { width: 300, maxHeight: 200 } });
});

test("a View sized by its viewport comes to rest, and can be expanded without full screen", async ({ page, show }) => {
  const body = "<style>body { margin: 0; height: 100vh; padding: 16px }</style>";
  const { events } = await show({
    html: onSdk("1.7", "app.connect()", body),
    ui: { availableDisplayModes: ["inline"] },
  });
  await expect.poll(() => frameHeight(page)).toBe(400);
  await page.waitForTimeout(1000);
  expect((await events("size")).at(-1).height).toBe(400);
  expect(await mode(page, "fullscreen")).toBe("inline");
  await button(page, "Expand").click();
  await expect.poll(() => frameHeight(page)).toBeGreaterThan(600);
  await button(page, "Collapse").click();
  await expect.poll(() => frameHeight(page)).toBe(400);
});

test("modes change without a reload, and full screen keeps the bar and a way out", async ({ page, show }) => {
  await show({ html: raw(undefined, "<input>"), css: "body { transform: scale(1); overflow: hidden; width: 400px }" });
  const input = view(page).getByRole("textbox");
  await input.fill("Typed");
  const frame = page.locator("casement-view iframe");
  const { height } = await page.locator("casement-view").boundingBox();

  expect(await mode(page, "fullscreen")).toBe("fullscreen");
  expect(await frame.boundingBox()).toEqual({ x: 0, y: 36, width: 1280, height: 684 });
  expect((await page.locator("casement-view").boundingBox()).height).toBe(height);
  await expect(page.getByText("Probe")).toBeInViewport();
  await expect
    .poll(() => heard(page, "context-changed"))
    .toContainEqual({ displayMode: "fullscreen", containerDimensions: { width: 1280, height: 684 } });
  expect(await inView(page, () => document.fullscreenEnabled)).toBe(false);
  await input.press("Escape");
  await expect(button(page, "Expand")).toBeVisible();

  await button(page, "Expand").click();
  await inView(page, () => {
    handlers["host-context-changed"] = async () =>
      (window.again = await ask("ui/request-display-mode", { mode: "fullscreen" }));
  });
  await button(page, "Exit full screen").click();
  await expect.poll(() => inView(page, () => window.again)).toEqual({ result: { mode: "inline" } });
  await inView(page, () => delete handlers["host-context-changed"]);

  await expect.poll(() => mode(page, "pip")).toBe("pip");
  expect(await mode(page, "theatre")).toBe("pip");
  await button(page, "Back to the conversation").click();
  await button(page, "Show as text").click();
  await expect(page.getByText("The tool's text")).toBeVisible();
  await expect(frame).toBeHidden();
  await button(page, "Show as text").click();
  await expect(input).toHaveValue("Typed");
});

test("only a live call opens in the mode that it prefers or asks for", async ({ stage }) => {
  const script = `connect().then(async () => log([greeting.hostContext.displayMode, (await ask("ui/request-display-mode", { mode: "pip" })).result.mode]))`;
  const ui = { preferredDisplayMode: "fullscreen", availableDisplayModes: ["inline", "wall", "fullscreen", "pip"] };
  const { host, embed, tag, logs } = await stage({ html: raw(script), ui });
  const { ThreadId } = await host.run("app", "show");
  await embed(tag(ThreadId, "live"));
  await expect.poll(logs).toEqual([["fullscreen", "pip"]]);
  await embed(tag(ThreadId));
  await expect.poll(logs).toEqual([["inline", "inline"]]);
});

/** The colour that is really painted at the bottom right of the View. */
async function painted(page) {
  const { x, y, width, height } = await page.locator("casement-view iframe").boundingBox();
  const png = await page.screenshot({ clip: { x: x + width - 30, y: y + height - 5, width: 1, height: 1 } });
  return page.evaluate(
    async (bytes) => {
      const canvas = new OffscreenCanvas(1, 1).getContext("2d");
      canvas.drawImage(await createImageBitmap(new Blob([new Uint8Array(bytes)])), 0, 0);
      return [...canvas.getImageData(0, 0, 1, 1).data.slice(0, 3)];
    },
    [...png],
  );
}

test.describe("in a dark page", () => {
  // Playwright's emulation would reach into every frame, and hide what the frames' own colour scheme does.
  test.use({ colorScheme: null });
  const cases = [
    ["a transparent View blends in", "", [16, 32, 48]],
    [
      "a View themed by media query is dark",
      "@media (prefers-color-scheme: dark) { body { background: #010203 } }",
      [1, 2, 3],
    ],
    ["a View with dark text keeps its white ground", "p { color: #222 }", [255, 255, 255]],
  ];
  for (const [name, style, colour] of cases) {
    test(name, async ({ page, show }) => {
      const css = "casement-view { --casement-background: #102030 }";
      await show({ html: raw(undefined, `<style>${style}</style><p>Text</p>`), attributes: 'theme="dark"', css });
      await running(page);
      await expect.poll(() => painted(page)).toEqual(colour);
      const { variables } = await inView(page, () => greeting.hostContext.styles);
      expect(variables["--color-background-primary"]).toBe("rgb(16, 32, 48)");
    });
  }
});

test("the element works once attached, in any document and in Chinese", async ({ page, stage }) => {
  const { host, embed, embedder } = await stage();
  const { ThreadId } = await host.run("app", "show");
  embedder.files["/inner"] = "<!doctype html><body>";
  await embed('<iframe src="/inner" width="600" height="300"></iframe>');
  await page.evaluate(
    async (properties) => {
      await customElements.whenDefined("casement-view");
      window.made = Object.assign(document.createElement("casement-view"), properties);
      await new Promise((resolve) => setTimeout(resolve, 100));
      document.body.append(made);
    },
    { server: host.url, token: host.token(), threadId: ThreadId, lang: "zh-CN" },
  );
  await running(page);
  expect(await inView(page, () => greeting.hostContext.locale)).toBe("zh-CN");

  await page.evaluate(() => frames[0].document.body.append(made));
  const inner = page.frameLocator("body > iframe");
  await running(inner);
  await expect(inner.locator("header")).toHaveCSS("display", "flex");
  await inner.getByRole("button", { name: "检查" }).click();
  await expect(inner.locator("nav")).toHaveCSS("display", "flex");
});

test("tall Views that come back neither move the page nor take the focus", async ({ page, stage }) => {
  const script = `
    handlers["tool-result"] = () => {
      tell("ui/notifications/size-changed", { height: 450 });
      document.querySelector("input").focus();
      document.querySelector("input").scrollIntoView();
      log("shown");
    };
    tell("ui/notifications/size-changed", { height: 70 });
    connect()`;
  const { host, embed, tag, logs, events } = await stage({ html: raw(script, "<input>") });
  const calls = await Promise.all([1, 2, 3].map(() => host.run("app", "show")));
  const body = `<input autofocus>${calls.map(({ ThreadId }) => tag(ThreadId, "live")).join("")}`;
  for (const visit of ["first", "second"]) {
    await embed(body);
    await expect.poll(logs).toHaveLength(3);
    await page.waitForTimeout(700);
    expect(await page.evaluate(() => [scrollY, document.activeElement.localName]), visit).toEqual([0, "input"]);
  }
  expect(await events("size")).toEqual([]);
  expect(await frameHeight(page)).toBe(450);
});

test("of 500 Views only a few have frames, and one that was used goes last", async ({ page, stage }) => {
  test.slow();
  const script = `
    handlers["tool-input"] = ({ arguments: { n } }) => {
      handlers["ui/resource-teardown"] = () => (log(n), {});
      tell("ui/notifications/size-changed", { height: 400 });
    };
    connect()`;
  const { host, embed, tag, logs } = await stage({ html: raw(script, "<input>") });
  const { ConversationId } = await host.api("CreateConversation");
  const tags = [];
  while (tags.length < 500) {
    const batch = Array.from({ length: 20 }, (_, n) => host.run("app", "show", { n: tags.length + n }, ConversationId));
    tags.push(...(await Promise.all(batch)).map(({ ThreadId }) => tag(ThreadId)));
  }
  await embed(`<main>${tags.join("")}</main>`, "main { height: 700px; overflow: auto }");
  await view(page, 0).getByRole("textbox").pressSequentially("Kept");
  await page.evaluate(() => document.activeElement.blur());
  for (const index of [150, 300, 450]) {
    await page
      .locator("casement-view")
      .nth(index)
      .evaluate((element) => element.scrollIntoView());
    await running(page, index);
  }
  await expect.poll(logs).toContain(1);
  await expect.poll(() => page.locator("casement-view iframe").count()).toBeLessThanOrEqual(16);
  expect(await logs()).not.toContain(0);
  await expect(view(page, 0).getByRole("textbox")).toHaveValue("Kept");
  expect(await frameHeight(page, 1)).toBe(400);
  await page
    .locator("casement-view")
    .nth(1)
    .evaluate((element) => element.scrollIntoView());
  await running(page, 1);
});
