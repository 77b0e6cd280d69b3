import { composer, expect, say, test } from "../harness/index.js";
import { app, button, log } from "./helpers.js";

test("a message sent where history could not be read shows, with its reply", async ({ page, serve, model }) => {
  const host = await serve({ model });
  await model.script("Started afresh.");
  await host.open(page, `/c/${"a".repeat(32)}`);
  await expect(page.getByRole("alert")).toContainText("does not exist");
  await say(page, "hello");
  await expect(log(page)).toHaveText(/^\s*hello\s*Started afresh\./);
});

test("a double click on Try again asks once", async ({ page, serve, model }) => {
  const host = await serve({ model });
  await model.script({ status: 401, body: "{}" }, "Better now.", "Next.");
  await host.open(page);
  await say(page, "hello");
  await button(page, "Try again").evaluate((retry) => [retry.click(), retry.click()]);
  await expect(log(page).getByText("Better now.")).toBeVisible();
  await say(page, "more");
  await expect(log(page).locator(".question p")).toHaveText(["hello", "hello", "more"]);
});

test("a waiting message returns to the composer, even if the draft has the same letters", async ({
  page,
  serve,
  model,
}) => {
  const host = await serve({ model });
  await model.script([{ text: "First" }, { gate: "never" }]);
  await host.open(page);
  await say(page, "one");
  await expect(log(page).getByText("First")).toBeVisible();
  await say(page, "no");
  await composer(page).fill("another thing");
  await button(page, "New chat").click();
  await expect(composer(page)).toHaveValue("another thing\n\nno");
});

test("a View cannot erase the draft, or write in the next conversation as it closes", async ({
  page,
  serve,
  plugin,
}) => {
  // It goes before the fixture's own listener, so that the View is still there when it has spoken.
  const body = `<script>addEventListener("message", (event) => {
    if (event.data.method !== "ui/resource-teardown") return;
    event.stopImmediatePropagation();
    send("Parting words");
  });</script>`;
  const script = `window.send = (text) => ask("ui/message", { role: "user", content: [{ type: "text", text }] });
    for (const text of ["draft", "Suggested"]) await send(text);`;
  const host = await serve({ toml: plugin(app({ body, script })).toml("sample") });
  await host.open(page);
  await composer(page).fill("my draft");
  await button(page, "Sample").click();
  await expect(composer(page)).toHaveValue("my draft\n\nSuggested");
  await button(page, "New chat").click();
  await expect(page.locator("casement-view")).toHaveCount(0);
  await expect(composer(page)).toHaveValue("my draft\n\nSuggested");
});
