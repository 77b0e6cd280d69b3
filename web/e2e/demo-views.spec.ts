// The bundled apps' Views, in Casement's chat page.
import { button } from "./chat/helpers.js";
import { sampleRepository } from "./demo-repository.js";
import { binary, expect, say, test, view } from "./harness/index.js";

/** Runs a demo app under the specification's default policy, which is the least that any host allows. */
function strictPlugin(app, data, repository = data) {
  const command = [binary("casement"), "demo", app, "--data-dir", data, "--repository", repository];
  return `[plugins.${app}]\ncommand = ${JSON.stringify(command)}\nstrict_csp = true\n`;
}

const auditedCalls = (host) =>
  host
    .cli("audit", "--json")
    .split("\n")
    .map(JSON.parse)
    .filter((row) => row.Kind === "call");

test("todos are added, completed, filtered and deleted, and the model is told", async ({
  serve,
  folder,
  model,
  page,
}) => {
  const host = await serve({ toml: strictPlugin("todo", folder()), model });
  await host.open(page);
  await page.getByRole("button", { name: "Todos" }).click();
  const app = view(page);
  const box = app.getByRole("textbox");

  await box.fill("<b>Milk</b>");
  await button(app, "Add").click();
  await box.fill("打电话");
  await box.press("Enter");
  await expect(app.getByRole("listitem")).toHaveCount(2);

  const milk = app.getByRole("checkbox", { name: "<b>Milk</b>" });
  await milk.press("Space");
  await expect(app.getByRole("status")).toHaveText("1 of 2 done");
  await expect(milk).toBeFocused();
  await app.getByRole("radio", { name: "Open" }).check();
  await expect(app.getByRole("listitem")).toHaveText(["打电话"]);

  await button(app, "Delete 打电话").click();
  await button(page, "Deny").click();
  await expect(app.getByRole("alert")).not.toBeEmpty();
  await expect(app.getByRole("listitem")).toHaveCount(1);
  await button(app, "Delete 打电话").click();
  await button(page, "Approve").click();
  await expect(app.getByText("Nothing left to do.")).toBeVisible();

  await model.script("One is done.");
  await say(page, "What is left?");
  await expect(page.getByText("One is done.")).toBeVisible();
  expect(JSON.stringify((await model.requests())[0].messages)).toContain("Todo list (0 open, 1 done)");
});

test("a reopened todo View is as it was left, without calling a tool", async ({ serve, folder, page }) => {
  const host = await serve({ toml: strictPlugin("todo", folder()) });
  const { ConversationId } = await host.run("todo", "show_todos");
  await host.open(page, `/c/${ConversationId}`);
  const app = view(page);
  const box = app.getByRole("textbox");
  await box.fill("Milk");
  await box.press("Enter");
  await expect(app.getByRole("listitem")).toHaveText(["Milk"]);

  await box.fill("x".repeat(501));
  await box.press("Enter");
  await expect(app.getByRole("alert")).toContainText("longer than 500 characters");
  await expect(box).toHaveValue("x".repeat(501));

  await box.fill("Half a thou");
  await app.getByRole("checkbox").check();
  await app.getByRole("radio", { name: "Open" }).check();
  await host.run("todo", "add_todo", { title: "Bread" });
  await button(app, "Refresh").click();
  await expect(app.getByRole("status")).toHaveText("1 of 2 done");

  await page.reload();
  await expect(app.getByRole("listitem")).toHaveText(["Bread"]);
  await expect(app.getByRole("radio", { name: "Open" })).toBeChecked();
  await expect(box).toHaveValue("Half a thou");
  expect(auditedCalls(host).map((row) => row.ToolName)).toEqual([
    "show_todos",
    "add_todo",
    "add_todo",
    "complete_todo",
    "add_todo",
    "show_todos",
  ]);
});

test("a change is held, released and, once approved, signed off", async ({ serve, folder, page }) => {
  const repository = sampleRepository(folder());
  const host = await serve({ toml: strictPlugin("change-risk", folder(), repository.folder) });
  const { ConversationId } = await host.run("change-risk", "show_change_risk", { changeId: "HEAD" });
  await host.open(page, `/c/${ConversationId}`);
  const app = view(page);
  const status = app.getByRole("status");
  await expect(app.getByRole("heading")).toHaveText("Split <b>invoices</b>");
  await expect(app.getByRole("img", { name: "Risk score: 67 of 100" })).toBeVisible();
  await app.getByRole("radio", { name: "Files" }).check();
  await expect(app.getByRole("listitem").first()).toContainText("src/发票.rs");

  // Decisions must stay with the commit on screen when HEAD moves on.
  repository.commit("Later", {});
  await app.getByRole("textbox").fill("No backup");
  await button(app, "Hold").click();
  await expect(status).toHaveText("On hold");
  await button(app, "Release").click();
  await button(app, "Sign off").click();
  await button(page, "Deny").click();
  await expect(app.getByRole("alert")).not.toBeEmpty();
  await expect(status).toHaveText("Open");
  await app.getByRole("radio", { name: "History" }).check();
  await button(app, "Sign off").click();
  await button(page, "Approve").click();
  await expect(status).toHaveText("Signed off");

  await page.reload();
  await expect(app.getByRole("listitem")).toHaveText([/Held.*No backup/s, /Released/, /Signed off/]);
  await expect(app.getByRole("heading")).toHaveText("Split <b>invoices</b>");
  await expect(button(app, "Hold")).toBeHidden();
  const correlationId = (await app.getByText("Audit record").last().textContent()).split(" ").at(-1);
  expect(auditedCalls(host).find((row) => row.CorrelationId === correlationId).ToolName).toBe("sign_off_change");
});
