import { erasures } from "../console/helpers.js";
import { call, composer, expect, say, test, view } from "../harness/index.js";
import { app, button, DESTRUCTIVE, inFront, log, prompt, replying } from "./helpers.js";

/** A View whose buttons call a destructive tool, and go fullscreen. */
const eraser = () =>
  app({
    body: "<button id=erase>Erase</button><button id=grow>Grow</button><output></output>",
    script: `erase.onclick = async () => {
        document.querySelector("output").value = JSON.stringify(await ask("tools/call", { name: "erase", arguments: { id: 7 } }));
      };
      grow.onclick = () => ask("ui/request-display-mode", { mode: "fullscreen" });`,
    tools: [{ name: "erase", title: "Erase a record", ...DESTRUCTIVE, ...replying("Erased") }],
  });

test("a View's destructive call is denied, then approved in two tabs at once, and runs once", async ({
  page,
  context,
  serve,
  plugin,
}) => {
  const server = plugin(eraser());
  const host = await serve({ toml: server.toml("sample") });
  await host.open(page);
  await button(page, "Sample").click();
  await view(page).getByText("Erase").click();
  for (const fact of ["Erase a record", "Asked by the app", "sample / erase", '"id": 7', "change or delete data"]) {
    await expect(prompt(page)).toContainText(fact);
  }
  await expect(button(page, "Always allow")).toHaveCount(0);
  await button(page, "Deny").click();
  await expect(view(page).locator("output")).toContainText("-32000");
  expect(erasures(server)).toEqual([]);

  const other = await context.newPage();
  await page.waitForURL("**/c/*");
  await other.goto(page.url());
  await view(await inFront(page))
    .getByText("Erase", { exact: true })
    .click();
  const buttons = await Promise.all([page, other].map((tab) => button(tab, "Approve").elementHandle()));
  await Promise.all(buttons.map((approve) => approve.waitForElementState("enabled")));
  await Promise.all(buttons.map((approve) => approve.evaluate((element) => element.click())));
  await expect(view(page).locator("output")).toContainText("Erased");
  for (const tab of [page, other]) await expect(prompt(tab)).toHaveCount(0);
  expect(erasures(server)).toHaveLength(1);
});

test("clicks and keys meant for the View do not approve, and the prompt shows above a fullscreen View", async ({
  page,
  serve,
  plugin,
}) => {
  const server = plugin(eraser());
  const host = await serve({ toml: server.toml("sample") });
  await page.clock.install();
  await host.open(page);
  await button(page, "Sample").click();
  await view(page).getByText("Grow").click();
  await expect(page.locator('[data-mode="fullscreen"]')).toBeVisible();
  await page.clock.pauseAt(Date.now() + 5000);
  await view(page).getByText("Erase").click();
  const approve = button(page, "Approve");
  const { x, y } = await approve.boundingBox();

  await page.keyboard.press("y");
  await expect(page.locator("casement-approvals :focus")).toHaveCount(0);
  for (let clicks = 0; clicks < 5; clicks++) {
    await page.mouse.click(x + 10, y + 10);
    await page.clock.runFor(400);
  }
  await page.keyboard.press("Enter");
  await expect(approve).toBeDisabled();
  expect(erasures(server)).toEqual([]);

  await page.clock.resume();
  await approve.click();
  await expect(view(page).locator("output")).toContainText("Erased");
});

test("a pending approval survives a reload, and always allow holds until it is revoked", async ({
  page,
  serve,
  model,
  plugin,
}) => {
  const server = plugin({ tools: [{ name: "notify" }] });
  const host = await serve({ model, toml: server.toml("sample") });
  for (const n of [1, 2, 3]) await model.script([call("sample__notify", { n })], `Reply ${n}`);
  await host.open(page);
  await say(page, "one");
  await expect(prompt(page)).toContainText("Asked by the model");
  await expect(composer(page)).toBeFocused();
  await page.reload();
  await button(page, "Always allow").click();
  await expect(log(page).getByText("Reply 1")).toBeVisible();
  await say(page, "two");
  await expect(log(page).getByText("Reply 2")).toBeVisible();

  await button(page, "Settings").click();
  await expect(page.getByRole("dialog")).toContainText("sample / notify");
  await button(page, "Revoke").click();
  await expect(button(page, "Revoke")).toHaveCount(0);
  await page.keyboard.press("Escape");
  await say(page, "three");
  await button(page, "Deny").click();
  await expect(log(page).getByText("Reply 3")).toBeVisible();
  expect(server.received().map((params) => params.arguments)).toEqual([{ n: 1 }, { n: 2 }]);
  expect((await model.requests()).at(-1).messages.at(-1)).toMatchObject({
    role: "tool",
    text: expect.stringMatching(/denied/i),
  });
});

test("a call that needs a second person waits for one", async ({ page, serve, plugin }) => {
  const server = plugin(eraser());
  const host = await serve({
    toml: `${server.toml("sample")}[plugins.sample.tools.erase]\napproval = "second_person"`,
  });
  await host.open(page);
  await button(page, "Sample").click();
  await view(page).getByText("Erase").click();
  await expect(prompt(page)).toContainText("Waiting for a second person");
  await expect(prompt(page).getByRole("button")).toHaveText(["Deny"]);

  const { ApprovalList } = await host.api("DescribeApprovalList", {}, host.token("admin"));
  await host.api(
    "ResolveApproval",
    { ApprovalId: ApprovalList[0].ApprovalId, Decision: "approve" },
    host.token("admin"),
  );
  await expect(view(page).locator("output")).toContainText("Erased");
  await expect(prompt(page)).toHaveCount(0);
});

test("a restart takes a pending prompt away, and nothing runs", async ({ page, serve, plugin }) => {
  const server = plugin(eraser());
  const host = await serve({ toml: server.toml("sample") });
  await host.open(page);
  await button(page, "Sample").click();
  await view(page).getByText("Erase").click();
  await expect(prompt(page)).toBeVisible();
  await host.restart("SIGKILL");
  await expect(view(page).locator("output")).toContainText("-32000");
  await expect(prompt(page)).toHaveCount(0);
  expect(erasures(server)).toEqual([]);
});

test("a wait for a second person outlives a reconnect, and holds up no other prompt", async ({
  page,
  context,
  serve,
  plugin,
}) => {
  const server = plugin({ tools: ["erase", "wipe"].map((name) => ({ name, ...DESTRUCTIVE })) });
  const host = await serve({
    toml: `${server.toml("sample")}[plugins.sample.tools.erase]\napproval = "second_person"`,
  });
  const { ConversationId } = await host.api("CreateConversation");
  const run = (name: string) => host.run("sample", name, {}, ConversationId).catch(() => {});
  await host.open(page, `/c/${ConversationId}`);
  run("erase");
  await expect(prompt(page)).toContainText("Waiting for a second person");

  await context.setOffline(true);
  await expect(page.getByText("Reconnecting")).toBeVisible();
  await context.setOffline(false);
  await expect(page.getByText("Reconnecting")).toBeHidden();
  run("wipe");
  await expect(prompt(page)).toContainText(/sample \/ wipe.*1 more waiting/s);
  await button(page, "Approve").click();
  await expect(prompt(page)).toContainText("Waiting for a second person");

  await host.restart("SIGKILL");
  await expect(prompt(page)).toHaveCount(0);
});
