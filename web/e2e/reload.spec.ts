import fs from "node:fs";
import { app, button } from "./chat/helpers.js";
import { expect, test } from "./harness/index.js";

test("a reload from the console reaches an open page over the socket that it has", async ({
  page,
  context,
  serve,
  plugin,
}) => {
  const [first, second] = ["First", "Second"].map((title) => plugin(app({ title })));
  const host = await serve({ toml: first.toml("first") });
  const edit = (from: string, to: string) =>
    fs.writeFileSync(host.config, fs.readFileSync(host.config, "utf8").replace(from, to));
  let sockets = 0;
  page.on("websocket", () => sockets++);
  await host.open(page, "/", "admin");
  await expect(button(page, "First")).toBeVisible();
  await expect.poll(() => sockets).toBe(1);
  const admin = await context.newPage();
  await admin.goto(`${host.url}/console`);

  edit(first.toml("first"), `${second.toml("second")}aproval = "ask"\n`);
  await button(admin, "Reload").click();
  await expect(admin.getByRole("alert")).toContainText("plugins.second.aproval: unknown field");

  edit("aproval", "[limits]\ntool_rounds = 3\n#");
  await button(admin, "Reload").click();
  await expect(admin.getByText("Added: second · Removed: first · Only a restart applies: limits")).toBeVisible();
  await expect(admin.getByRole("region", { name: "second" })).toBeVisible();
  await expect(button(page, "Second")).toBeVisible();
  await expect(button(page, "First")).toHaveCount(0);

  edit("[limits]", 'groups = ["others"]\n[limits]');
  await button(admin, "Reload").click();
  await expect(button(page, "Second")).toHaveCount(0);
  expect(sockets).toBe(1);
});
