// Official example servers, unchanged and with no configuration, in the chat page.
import { example, expect, test, view } from "./harness/index.js";

const plugin = (name: string, ...args: string[]) => ({
  toml: `[plugins.example]\ncommand = ${JSON.stringify([...example(name), "--stdio", ...args])}`,
});

// It keeps its `App` in a `ref`, which makes Vue probe `window.parent`.
test("basic-vue opens from the launcher and calls its tool", async ({ page, serve }) => {
  await (await serve(plugin("basic-vue"))).open(page);
  await page.getByRole("button", { name: "Get Time" }).click();
  const time = view(page).getByText(/\d{4}-\d\d-\d\dT/);
  const first = await time.textContent();
  await view(page).getByRole("button", { name: "Get Server Time" }).click();
  await expect(time).not.toHaveText(first);
  await expect(time).toBeVisible();
  await expect(page.getByRole("button", { name: "Inspect" })).toBeVisible();
});

test("threejs evaluates the code that it is given and draws", async ({ page, serve }) => {
  const host = await serve(plugin("threejs"));
  const code = `
    const renderer = new THREE.WebGLRenderer({ canvas, preserveDrawingBuffer: true });
    renderer.setClearColor(0xff0000);
    renderer.clear();
    const pixel = new Uint8Array(4);
    const gl = renderer.getContext();
    gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, pixel);
    canvas.dataset.pixel = pixel.join();`;
  const { ConversationId } = await host.run("example", "show_threejs_scene", { code });
  await host.open(page, `/c/${ConversationId}`);
  await expect(view(page).locator("canvas")).toHaveAttribute("data-pixel", "255,0,0,255");
});

test("every control of debug does what it says", async ({ page, serve, folder, model }) => {
  const host = await serve({ ...plugin("debug", `--log-file=${folder()}/log`), model });
  const { ConversationId } = await host.run("example", "debug-tool");
  await host.open(page, `/c/${ConversationId}`);
  const app = view(page);
  const element = page.locator("casement-view");
  const press = (id: string) => app.locator(`#${id}-btn`).click();
  const logged = (text: string | RegExp) => expect(app.locator("#event-log")).toContainText(text);
  const context = async () => JSON.stringify(await host.api("DescribeModelContextList", { ConversationId }));
  await logged("ontoolresult");

  await press("update-context-text");
  await expect.poll(context).toContain("Current app state info");
  await press("update-context-structured");
  await expect.poll(context).not.toContain("Current app state info");
  await press("update-context-image");
  await expect.poll(context).toContain("image/png");

  await model.script("Heard");
  await press("send-message-text");
  await expect(page.getByRole("log")).toContainText("Heard");
  await press("send-message-image");
  await logged(/isError/);

  await press("open-link");
  await expect(page.getByRole("alertdialog")).toContainText("https://modelcontextprotocol.io/");
  await page.getByRole("button", { name: "Cancel" }).click();

  for (const mode of ["fullscreen", "pip", "inline"]) {
    await press(`display-${mode}`);
    await expect(element.locator("section")).toHaveAttribute("data-mode", mode);
  }

  await app.locator("#auto-resize-toggle").uncheck();
  for (const size of ["200x100", "400x300", "800x600"]) {
    await press(`resize-${size}`);
    await expect(element.locator(".frame")).toHaveCSS("height", `${size.split("x")[1]}px`);
  }

  for (const id of ["multiple-blocks", "include-meta", "simulate-error"]) await app.locator(`#tool-${id}`).check();
  await app.locator("#tool-structured-content").uncheck();
  await app.locator("#tool-delay-ms").fill("100");
  for (const option of await app.locator("#tool-content-type option").all()) {
    await press("clear-log");
    await app.locator("#tool-content-type").selectOption(await option.getAttribute("value"));
    await press("call-debug-tool");
    await logged("server-tool-result");
  }
  await press("clear-log");
  await press("call-debug-refresh");
  await logged("Server timestamp");

  const levels = ["debug", "info", "warning", "error"];
  for (const level of levels) await press(`log-${level}`);
  await page.getByRole("button", { name: "1 problem" }).click();
  await page.getByRole("button", { name: "Logs" }).click();
  await expect(page.getByRole("complementary", { name: "Inspector" }).locator("ul li")).toHaveText(
    levels.map((level) => `${level} Debug log data`),
  );
});
