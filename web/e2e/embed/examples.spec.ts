import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { addTodo, button, prompt } from "../chat/helpers.js";
import { call, expect, freePort, test, view, WEB } from "../harness/index.js";

const EXAMPLES = path.join(WEB, "../examples");
const read = (file: string) => fs.readFileSync(path.join(EXAMPLES, file), "utf8");
const npm = (cwd: string, ...args: string[]) =>
  execFileSync("npm", [...args, "--prefer-offline", "--no-audit", "--no-fund", "--loglevel=error"], {
    cwd,
    encoding: "utf8",
  });

test("the plain example", async ({ page, serve, site }) => {
  const home = await site();
  const host = await serve({ args: ["--demo"], toml: read("plain/casement.toml").replace("8000", `${home.port}`) });
  for (const [route, file] of [["/", "index.html"], ["/page.js"], ["/page.css"]]) {
    home.files[route] = read(`plain/${file ?? route}`).replaceAll("7340", `${host.port}`);
  }
  await page.goto(`${home.url}/#token=${host.token()}`);
  await button(page, "Todos").click();
  await addTodo(page, "Ship it");
  await page.reload();
  await expect(view(page).getByRole("checkbox", { name: "Ship it" })).toBeVisible();
});

test("the React example runs its own agent under Casement's policy", async ({ page, serve, start, model, folder }) => {
  test.slow();
  const project = folder();
  fs.cpSync(path.join(EXAMPLES, "react"), project, {
    recursive: true,
    filter: (file) => !file.endsWith("node_modules"),
  });
  npm(project, "ci");
  const PORT = `${await freePort()}`;
  const secret = { CASEMENT_SECRET_KEY: "a-secret-key-that-only-this-test-knows" };
  const host = await serve({ args: ["--demo"], env: secret, toml: read("react/casement.toml").replace("8000", PORT) });
  const env = { ...secret, PORT, CASEMENT_URL: host.url, OPENAI_BASE_URL: model.url, OPENAI_API_KEY: "unused" };
  await start([process.execPath, "server.js"], { cwd: project, env }).firstLine();
  async function ask(text: string) {
    await page.getByRole("textbox", { name: "Message" }).fill(text);
    await button(page, "Send").click();
  }

  // Written out, because the scripted model would give this call the id that it gave the first.
  const deletionCall = {
    index: 0,
    id: "second",
    type: "function",
    function: { name: "todo__delete_todo", arguments: '{"id":1}' },
  };
  const choice = { index: 0, delta: { role: "assistant", tool_calls: [deletionCall] }, finish_reason: "tool_calls" };
  const deletion = { status: 200, body: `data: ${JSON.stringify({ id: "1", choices: [choice] })}\n\ndata: [DONE]\n\n` };
  await model.script([call("todo__show_todos")], "There they are.", deletion, "Left alone.");
  await page.goto(`http://localhost:${PORT}`);
  await ask("what are my todos?");
  await expect(page.getByText("There they are.")).toBeVisible();
  await addTodo(page, "Ship it");
  await ask("delete the first");
  await expect(prompt(page)).toContainText("Asked by the model");
  await button(page, "Deny").click();
  await expect(page.getByText("Left alone.")).toBeVisible();

  const requests = await model.requests();
  expect(requests[0].tools).toContain("todo__show_todos");
  expect(requests[2].messages.at(-2).text).toContain("Ship it");
  expect(requests[3].messages.at(-1)).toMatchObject({ role: "tool", text: expect.stringMatching(/denied/i) });
});

test("the packed npm package is typed, bundles, and runs in a new project", async ({ page, serve, site, folder }) => {
  test.slow();
  const project = folder();
  const write = (file: string, text: string) => fs.writeFileSync(path.join(project, file), text);
  const run = (tool: string, ...args: string[]) => execFileSync(tool, args, { cwd: project, encoding: "utf8" });
  const home = await site();
  const host = await serve({ args: ["--demo"], toml: `allowed_origins = ["${home.url}"]` });
  const connection = JSON.stringify({ server: host.url, token: host.token() });
  write("package.json", '{"type":"module"}');
  const tarball = npm(WEB, "run", "package", "--", "--pack-destination", project).trim().split("\n").at(-1);
  npm(project, "install", `./${tarball}`, "react@19", "react-dom@19", "@types/react@19", "@types/react-dom@19");

  write(
    "main.tsx",
    `import { Client } from "casement";
    import type {} from "casement/react";
    import { createRoot } from "react-dom/client";
    const { server, token } = ${connection};
    const client = Client.shared(server, token);
    const { UserId } = await client.call("DescribeSession", {});
    document.addEventListener("casement-size", ({ detail }) => detail.height.toFixed());
    document.querySelector("casement-view")?.teardown();
    // @ts-expect-error A request is checked against its action.
    () => client.call("RunTool", { ToolName: 1 });
    // @ts-expect-error A View needs its id.
    () => <casement-view />;
    createRoot(document.body).render(
      <casement-chat client={client} no-sidebar oncasement-conversation={({ detail }) => (document.title = UserId + detail.title)} />,
    );`,
  );
  const tool = (name: string) => path.join(WEB, "node_modules/.bin", name);
  run(tool("tsc"), "main.tsx", ..."--noEmit --strict --jsx react-jsx --module nodenext --target es2022".split(" "));
  home.files["/main.js"] = run(tool("esbuild"), "main.tsx", "--bundle", "--minify", "--format=esm", "--jsx=automatic");
  home.files["/"] = '<!doctype html><script type="module" src="/main.js"></script>';
  await page.goto(home.url);
  await button(page, "Todos").click();
  await addTodo(page, "Ship it");
  await expect(page).toHaveTitle("adaTodos");

  // A server that renders pages imports the elements too, and a backend uses the client alone.
  write(
    "backend.js",
    `import "casement";
    import { Client } from "casement/client";
    const { server, token } = ${connection};
    console.log((await new Client(server, token).call("DescribeConversationList", {})).TotalCount);`,
  );
  expect(run(process.execPath, "backend.js")).toBe("1\n");
});
