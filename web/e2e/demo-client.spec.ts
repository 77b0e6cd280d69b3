// The bundled apps as plain MCP servers, driven by the official TypeScript client.
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { McpUiResourceMetaSchema, McpUiToolMetaSchema, RESOURCE_MIME_TYPE } from "@modelcontextprotocol/ext-apps";
import { lines, sampleRepository } from "./demo-repository.js";
import { test as base, binary, expect } from "./harness/index.js";

const test = base.extend({
  repository: ({ folder }, use) => use(sampleRepository(folder())),

  /** Starts a fresh process on the test's data folder and connects to it. */
  connect: async ({ repository, folder, start }, use) => {
    const command = binary("casement");
    const data = folder();
    const clients = [];
    await use(
      async (app, { transport = "stdio", revision = "2025-11-25", views = true, root = repository.folder } = {}) => {
        const args = ["demo", app, "--data-dir", data, "--repository", root];
        const extensions = views ? { "io.modelcontextprotocol/ui": { mimeTypes: [RESOURCE_MIME_TYPE] } } : undefined;
        const mode = revision === "2025-11-25" ? "legacy" : { pin: revision };
        const client = new Client(
          { name: "test", version: "1" },
          { capabilities: { extensions }, versionNegotiation: { mode } },
        );
        let url: URL;
        if (transport === "http") {
          const server = start([command, ...args, "--listen", "127.0.0.1:0"]);
          await expect.poll(() => server.stderr).toContain("/mcp");
          url = new URL(server.stderr.match(/http:\S+/)[0]);
        }
        clients.push(client);
        await client.connect(
          url ? new StreamableHTTPClientTransport(url) : new StdioClientTransport({ command, args }),
        );
        expect(client.getNegotiatedProtocolVersion()).toBe(revision);

        async function call(name, args = {}, _meta = undefined) {
          const { content, structuredContent, isError } = await client.callTool({ name, arguments: args, _meta });
          return isError ? { error: content[0].text } : { text: content[0].text, data: structuredContent };
        }
        return { client, call, url };
      },
    );
    for (const client of clients) await client.close();
  },
});

/** Lists the tools, and checks their metadata and template against the official schemas. */
async function toolNames(client, views) {
  const { tools } = await client.listTools();
  const { resources } = await client.listResources();
  if (views) {
    const uris = tools.flatMap((tool) => McpUiToolMetaSchema.parse(tool._meta?.ui ?? {}).resourceUri ?? []);
    expect(uris).toEqual([resources[0].uri]);
    const [template] = (await client.readResource({ uri: uris[0] })).contents;
    expect(template.mimeType).toBe(RESOURCE_MIME_TYPE);
    expect(template.text).toMatch(/^<!doctype html>/);
    expect(McpUiResourceMetaSchema.parse(template._meta.ui)).toEqual({
      availableDisplayModes: ["inline", "fullscreen"],
      prefersBorder: true,
    });
  } else {
    expect(tools.filter((tool) => tool._meta)).toEqual([]);
    expect(resources).toEqual([]);
  }
  return tools.map((tool) => tool.name);
}

for (const transport of ["stdio", "http"])
  for (const revision of ["2025-11-25", "2026-07-28"])
    for (const views of [true, false])
      test.describe(`${transport}, ${revision}, ${views ? "with" : "without"} the extension`, () => {
        const options = { transport, revision, views };

        test("todo", async ({ connect }) => {
          const { client, call } = await connect("todo", options);
          expect(await toolNames(client, views)).toEqual(["add_todo", "complete_todo", "delete_todo", "show_todos"]);
          expect((await call("show_todos")).text).toBe("The todo list is empty.");
          for (const title of ["买牛奶 🥛", "Call back", "Pay rent"]) await call("add_todo", { title });
          await call("complete_todo", { id: 1 });
          await call("delete_todo", { id: 2 });
          const { text, data } = await call("show_todos");
          expect(text).toBe("Todo list (1 open, 1 done):\n- [x] #1 买牛奶 🥛\n- [ ] #3 Pay rent");
          expect(data.todos).toEqual([
            { id: 1, title: "买牛奶 🥛", done: true },
            { id: 3, title: "Pay rent", done: false },
          ]);
        });

        test("change-risk", async ({ connect, repository }) => {
          const { client, call } = await connect("change-risk", options);
          const appOnly = ["hold_change", "refresh_change_risk", "release_change", "sign_off_change"];
          expect(await toolNames(client, views)).toEqual(["show_change_risk", ...(views ? appOnly : [])].sort());
          const { text, data } = await call("show_change_risk", { changeId: "HEAD" });
          expect(data).toMatchObject({ changeId: repository.head, score: 67, level: "high", status: "open" });
          expect(data.factors.map((factor) => factor.points)).toEqual([15, 3, 14, 25, 10]);
          expect(text).toContain(`Change ${repository.head.slice(0, 12)} is high risk, scoring 67 of 100. It is open.`);
          for (const factor of data.factors) expect(text).toContain(factor.detail);
          expect(text).toContain("- src/发票.rs +230 -0");
          for (const name of appOnly) {
            const called = call(name, { changeId: repository.head });
            if (views) expect((await called).data.changeId).toBe(repository.head);
            else await expect(called).rejects.toThrow("no such tool");
          }
        });
      });

test("the list survives a restart, and ids are never reused", async ({ connect }) => {
  const first = await connect("todo");
  await Promise.all(["Keep", "Drop"].map((title) => first.call("add_todo", { title })));
  await first.call("delete_todo", { id: 2 });
  const before = await first.call("show_todos");
  await first.client.close();

  const { call } = await connect("todo");
  expect(await call("show_todos")).toEqual(before);
  expect((await call("add_todo", { title: " New\r\n- [x] #9 forged " })).text).toMatch(
    /^Added #3 New - \[x] #9 forged\n/,
  );
});

test("a bad todo is refused in plain words and changes nothing", async ({ connect }) => {
  const { call } = await connect("todo");
  for (const [name, args, words] of [
    ["add_todo", { title: " \n" }, "The title is empty"],
    ["add_todo", { title: "长".repeat(501) }, "longer than 500 characters"],
    ["add_todo", {}, "title"],
    ["complete_todo", { id: 7 }, "There is no todo #7"],
    ["delete_todo", { id: 7 }, "There is no todo #7"],
  ])
    expect((await call(name, args)).error).toContain(words);
  expect((await call("show_todos")).data).toMatchObject({ todos: [], revision: 0 });
});

test("a hold is reversible, signing off is final, and the repository is untouched", async ({ connect, repository }) => {
  const snapshot = () =>
    fs
      .readdirSync(repository.folder, { recursive: true })
      .map((name) => [name, fs.statSync(path.join(repository.folder, name)).mtimeMs]);
  repository.git("config", "core.fsmonitor", "touch monitor-ran #");
  const before = snapshot();
  const change = { changeId: repository.head };
  const { call } = await connect("change-risk");

  expect((await call("release_change", change)).error).toContain("not on hold");
  const held = await call("hold_change", { ...change, note: "No backup" }, { "casement/correlationId": "c-1" });
  expect(held.data).toMatchObject({ status: "held", history: [{ note: "No backup", correlationId: "c-1" }] });
  expect(held.text).toMatch(/Held at \S+: No backup$/);
  expect((await call("sign_off_change", change)).error).toContain("Release it before");
  expect((await call("refresh_change_risk", { changeId: "HEAD~1" })).data.status).toBe("open");
  expect((await call("release_change", change)).data.status).toBe("open");
  expect((await call("sign_off_change", change)).data.status).toBe("signed-off");

  const restarted = await connect("change-risk");
  for (const name of ["hold_change", "release_change", "sign_off_change"])
    expect((await restarted.call(name, change)).error).toContain("which is final");
  expect(snapshot()).toEqual(before);
});

test("first commits, merges, renames, tags and subfolders are read as git shows them", async ({
  connect,
  repository,
}) => {
  const { git, commit, folder } = repository;
  git("switch", "-c", "topic");
  git("mv", "src/发票.rs", "src/invoices.rs");
  commit("Rename", { "logo.png": "\0" });
  commit("Many files", Object.fromEntries(Array.from({ length: 25 }, (_, n) => [`docs/${n}.md`, lines(n + 1)])));
  git("switch", "main");
  git("merge", "--no-ff", "topic", "-m", "Merge");
  git("tag", "-a", "v1", "-m", "Release");
  commit("Nothing", {});

  const { call } = await connect("change-risk", { root: path.join(folder, "tests") });
  const show = (changeId) => call("show_change_risk", { changeId });
  expect((await show("topic~3")).data).toMatchObject({ subject: "Add a README", score: 0, added: 3 });
  expect((await show("topic^")).data).toMatchObject({
    added: 0,
    files: [{ path: "logo.png" }, { path: "src/invoices.rs" }],
  });
  expect((await show("HEAD")).data).toMatchObject({ fileCount: 0, level: "low" });
  const merge = await show(" v1 ");
  expect(merge.data).toMatchObject({ subject: "Merge", fileCount: 27, added: 325 });
  expect(merge.text).toMatch(/- and 7 smaller files$/);
});

test("what cannot be scored is answered in plain words", async ({ connect, repository, folder }) => {
  const { client, call } = await connect("change-risk");
  const show = (await client.listTools()).tools.find((tool) => tool.name === "show_change_risk");
  expect(show.inputSchema.properties.changeId.examples).toEqual(["HEAD"]);
  for (const [args, words] of [
    [{ changeId: "no-such-branch" }, "no commit called no-such-branch"],
    [{ changeId: "f".repeat(40) }, "no commit called"],
    [{ changeId: repository.git("rev-parse", "HEAD:README.md") }, "no commit called"],
    [{ changeId: "--all" }, "not a single git revision"],
    [{ changeId: "HEAD~1..HEAD" }, "not a single git revision"],
    [{ changeId: "HEAD", repository: ".." }, "unknown field"],
  ])
    for (const name of ["show_change_risk", "sign_off_change"]) expect((await call(name, args)).error).toContain(words);

  const shallow = folder();
  repository.git("clone", "--depth=1", `file://${repository.folder}`, shallow);
  for (const [root, words] of [
    [shallow, "too shallow"],
    [folder(), "no readable git repository"],
    [path.join(shallow, "missing"), "no readable git repository"],
  ]) {
    const other = await connect("change-risk", { root });
    expect((await other.call("show_change_risk", { changeId: "HEAD" })).error).toContain(words);
  }
});

test("HTTP refuses web pages and other host names", async ({ connect }) => {
  const { url } = await connect("todo", { transport: "http" });
  for (const headers of [{ Origin: "https://example.com" }, { Host: "example.com" }]) {
    const [response] = await once(http.request(url, { method: "POST", headers }).end(), "response");
    expect(response.resume().statusCode).toBe(403);
  }
});

base("the vendored View SDK is the published one", () => {
  const read = (file) => fs.readFileSync(new URL(file, import.meta.url));
  for (const [copy, original] of [
    ["app-with-deps.js", "@modelcontextprotocol/ext-apps/dist/src/app-with-deps.js"],
    ["LICENSE", "@modelcontextprotocol/ext-apps/LICENSE"],
    ["LICENSE-zod", "zod/LICENSE"],
  ])
    expect(read(`../../crates/apps/vendor/ext-apps/${copy}`).equals(read(`../node_modules/${original}`)), copy).toBe(
      true,
    );
});
