// Tencent's unmodified Python SDK, and the example that is built on it.
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { backend, test } from "./api/helpers.js";
import { call, expect, freePort, view, WEB } from "./harness/index.js";

const HERE = path.join(WEB, "e2e/api");
const EXAMPLE = path.join(WEB, "../examples/python");
const PYTHON = path.join(HERE, ".venv/bin/python");

// One worker runs this file, so only one sets up the environment.
test.describe.configure({ mode: "default" });

test.beforeAll(() => {
  test.setTimeout(300_000);
  if (!fs.existsSync(path.join(HERE, ".venv/bin/pip"))) execFileSync("python3", ["-m", "venv", ".venv"], { cwd: HERE });
  execFileSync(PYTHON, ["-m", "pip", "install", "--disable-pip-version-check", "-r", "requirements.txt"], {
    cwd: HERE,
  });
});

for (const mode of ["sync", "async"]) {
  test(`the ${mode} SDK runs every shared action with no warning`, async ({ host, model, todo, connect }) => {
    await model.script([call("todo__show_todos")], "Here.", { status: 400, body: "{}" });
    const chat = await connect((await backend(host)("CreateWebSocketToken", { UserId: "ada" })).Token);
    for (const text of ["查看待办", "This one fails"]) {
      chat.say("c".repeat(32), text);
      await chat.next("response.completed");
    }

    const run = spawnSync(PYTHON, ["flows.py", mode, new URL(host.url).host], { cwd: HERE, encoding: "utf8", env: {} });
    expect(run.stderr).toBe("");
    expect(await (await connect(run.stdout.trim())).act("DescribeSession")).toMatchObject({ UserId: "ada" });
    expect(todo.received().map(({ name }) => name)).toEqual(["show_todos", "add_todo", "add_todo", "fail"]);
  });
}

test("the Python example shows the chat from another origin", async ({ page, serve, start }) => {
  const PORT = `${await freePort()}`;
  const secret = { CASEMENT_SECRET_KEY: "a-secret-key-that-only-this-test-knows" };
  const toml = fs.readFileSync(path.join(EXAMPLE, "casement.toml"), "utf8").replace("8000", PORT);
  const host = await serve({ args: ["--demo"], env: secret, toml });
  await start([PYTHON, "server.py"], { cwd: EXAMPLE, env: { ...secret, PORT, CASEMENT_URL: host.url } }).firstLine();

  await page.goto(`http://localhost:${PORT}`);
  await page.getByRole("button", { name: "Todos", exact: true }).click();
  await view(page).getByRole("textbox").fill("写周报");
  await view(page).getByRole("button", { name: "Add" }).click();
  await expect(view(page).getByRole("checkbox", { name: "写周报" })).toBeVisible();
  await page.reload();
  await expect(view(page).getByRole("checkbox", { name: "写周报" })).toBeVisible();
  expect(JSON.parse(host.cli("audit", "--json", "--tool", "add_todo"))).toMatchObject({ User: "example:ada" });
});
