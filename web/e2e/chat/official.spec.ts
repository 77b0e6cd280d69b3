// The official example servers, as they come from npm, with nothing but --mcp.
import { composer, example, expect, freePort, test, view } from "../harness/index.js";
import { button } from "./helpers.js";

async function clock(page) {
  const app = view(page);
  const time = app.locator("code");
  await expect(time).toHaveText(/^\d{4}-/);
  const first = await time.textContent();
  await app.getByRole("button", { name: "Get Server Time" }).click();
  await expect(time).not.toHaveText(first);
  await expect(time).toHaveText(/^\d{4}-/);

  const logged = page.evaluate(
    () => new Promise((resolve) => addEventListener("casement-log", (event) => resolve(event.detail.data))),
  );
  await app.getByRole("button", { name: "Send Log" }).click();
  expect(await logged).toBe("This is log text.");

  // With no model to answer it, the message waits in the composer.
  await app.getByRole("button", { name: "Send Message" }).click();
  await expect(composer(page)).toHaveValue("This is message text.");

  await app.getByRole("button", { name: "Open Link" }).click();
  await expect(page.locator("casement-view")).toContainText("modelcontextprotocol.io");
}

async function budget(page) {
  const app = view(page);
  await expect(app.locator("#status-bar")).toContainText("$100,000");
  await app.locator("#budget-selector").selectOption("250000");
  await expect(app.locator("#status-bar")).toContainText("$250,000");
  await app.getByRole("slider").first().fill("0");
  await expect(app.locator("#status-bar")).toContainText(/under/i);
}

async function monitor(page) {
  const app = view(page);
  await expect(app.locator("#memory-percent")).toHaveText(/^\d+%$/);
  await app.getByRole("button", { name: "Stop" }).click();
  await expect(app.locator("#status-text")).toHaveText("Stopped");
  await app.getByRole("button", { name: "Start" }).click();
  await expect(app.locator("#status-text")).toHaveText(/\d\d:\d\d/);
}

for (const [name, title, use] of [
  ["basic-vanillajs", "Get Time", clock],
  ["basic-react", "Get Time", clock],
  ["budget-allocator", "Get Budget Data", budget],
  ["system-monitor", "Get System Info", monitor],
] as const) {
  for (const transport of ["stdio", "HTTP"]) {
    test(`${name} over ${transport}`, async ({ page, serve, start }) => {
      let target = [...example(name), "--stdio"].map((word) => `"${word}"`).join(" ");
      if (transport === "HTTP") {
        const port = await freePort();
        target = `http://127.0.0.1:${port}/mcp`;
        await start(example(name), { env: { PORT: `${port}` } }).answers(`http://127.0.0.1:${port}/`, {
          anyStatus: true,
        });
      }
      const host = await serve({ args: ["--mcp", `example=${target}`] });
      await host.open(page);
      await button(page, title).click();
      await use(page);
    });
  }
}
