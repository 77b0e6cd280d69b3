import { app, button, log, prompt, READ_ONLY } from "../chat/helpers.js";
import { test } from "../embed/helpers.js";
import { call, composer, expect, say, view } from "../harness/index.js";

const colours = [
  { const: "r", title: "Red" },
  { const: "g", title: "Green" },
];
const requestedSchema = {
  type: "object",
  required: ["name"],
  properties: {
    name: { type: "string", title: "Name", minLength: 3 },
    size: { type: "string", title: "Size", enum: ["s", "l"], enumNames: ["Small", "Large"], default: "l" },
    colours: { type: "array", title: "Colours", items: { anyOf: colours }, default: ["r"] },
  },
};
const asking = (elicit: unknown) => ({ name: "ask", ...READ_ONLY, reply: { elicit } });
const lastResult = async (model) => JSON.parse((await model.requests()).at(-1).messages.at(-1).text);

for (const revision of ["2025-11-25", "2026-07-28"]) {
  test(`a server's form outlives a reload, a reconnect and a refused answer, under ${revision}`, async ({
    page,
    context,
    serve,
    model,
    plugin,
  }) => {
    const tools = [asking({ message: "Who is <b>it</b> for?", requestedSchema })];
    const host = await serve({ model, toml: plugin({ revision, tools }).toml("shop") });
    await model.script([call("shop__ask")], "Ordered.");
    await host.open(page);
    await say(page, "order");
    await expect(prompt(page)).toContainText(/shop needs something.*Who is <b>it<\/b> for\?/s);
    await expect(composer(page)).toBeFocused();
    await page.reload();

    await page.getByLabel("Name").fill("Al");
    await page.getByLabel("Green").check();
    await context.setOffline(true);
    await expect(page.getByText("Reconnecting")).toBeVisible();
    await context.setOffline(false);
    await expect(page.getByText("Reconnecting")).toBeHidden();
    await button(page, "Submit").click();
    await expect(prompt(page)).toContainText("does not fit the form");
    await page.getByLabel("Name").fill("Alma");
    await button(page, "Submit").click();
    await expect(log(page).getByText("Ordered.")).toBeVisible();
    await expect(prompt(page)).toHaveCount(0);
    expect(await lastResult(model)).toEqual({
      action: "accept",
      content: { name: "Alma", size: "l", colours: ["r", "g"] },
    });
  });
}

test("an address is shown whole, and opened only on a click", async ({ page, context, serve, model, plugin, site }) => {
  const bank = await site();
  const url = `${bank.url}/pay?order=7`;
  bank.files["/pay"] = "Paid";
  const host = await serve({
    model,
    toml: plugin({ tools: [asking({ mode: "url", message: "Pay first.", url })] }).toml("shop"),
  });
  await model.script([call("shop__ask")], "Thanks.");
  await host.open(page);
  await say(page, "order");
  await expect(prompt(page)).toContainText(url);
  await expect(button(page, "Done")).toBeEnabled();
  expect(bank.requests).toEqual([]);

  const opened = context.waitForEvent("page");
  await button(page, `Open localhost:${bank.port}`).click();
  expect(await (await opened).evaluate(() => [location.href, window.opener, document.referrer])).toEqual([
    url,
    null,
    "",
  ]);
  await button(page, "Done").click();
  await expect(log(page).getByText("Thanks.")).toBeVisible();
  expect(await lastResult(model)).toMatchObject({ action: "accept" });
});

test("a View that stands alone shows its call's question outside its frame, and gets only the result", async ({
  page,
  embedding,
  plugin,
}) => {
  const script =
    'go.onclick = async () => (go.textContent = (await ask("tools/call", { name: "ask" })).result.structuredContent.action)';
  const tools = [asking({ message: "Sure?", requestedSchema: { type: "object", properties: {} } })];
  const { host, show, heard, signedIn } = await embedding({
    toml: plugin(app({ body: "<button id=go>Go</button>", script, tools })).toml("shop"),
  });
  await show(`<casement-view ${signedIn} thread-id="${(await host.run("shop", "show")).ThreadId}"></casement-view>`);
  for (const [answer, action] of [
    ["Decline", "decline"],
    ["Submit", "accept"],
  ]) {
    await view(page).getByRole("button").click();
    await button(page, answer).click();
    await expect(view(page).getByRole("button")).toHaveText(action);
  }
  expect(await heard("violation")).toEqual([]);
});

test("progress shows on the tool card, also after a reload, until the call is stopped", async ({
  page,
  serve,
  model,
  plugin,
}) => {
  const reply = { progress: [{ progress: 1, total: 4, message: "Reading" }], hang: true };
  const host = await serve({ model, toml: plugin({ tools: [{ name: "show", ...READ_ONLY, reply }] }).toml("sample") });
  await model.script([call("sample__show")]);
  await host.open(page);
  await say(page, "read it");
  for (let visit = 0; visit < 2; visit++) {
    await expect(page.getByRole("progressbar")).toHaveJSProperty("position", 0.25);
    await expect(log(page).getByText("Reading")).toBeVisible();
    await page.reload();
  }
  await button(page, "Stop").click();
  await expect(button(page, /Cancelled/)).toBeVisible();
  await expect(page.getByRole("progressbar")).toHaveCount(0);
});

test("a question whose script is gone says so, and can still be declined", async ({ page, serve, model, plugin }) => {
  const tools = [asking({ message: "Who is it for?", requestedSchema })];
  const host = await serve({ model, toml: plugin({ tools }).toml("shop") });
  await model.script([call("shop__ask")], "Left it.");
  await page.route("**/static/question-*", (route) => route.fulfill({ status: 404 }));
  await host.open(page);
  await say(page, "order");
  await expect(prompt(page)).toContainText("Reload the page to answer it.");
  await button(page, "Deny").click();
  await expect(log(page).getByText("Left it.")).toBeVisible();
  expect(await lastResult(model)).toMatchObject({ action: "decline" });
});
