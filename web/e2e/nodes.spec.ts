// Two nodes on one PostgreSQL, behind nginx with the recipe in examples/nginx: TLS and round robin.
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { app, button, DESTRUCTIVE, inFront, log, prompt, READ_ONLY, replying } from "./chat/helpers.js";
import { binary, call, expect, say, test, view } from "./harness/index.js";

const NO_WEBSOCKETS: [string, string] = ["proxy_set_header Upgrade $http_upgrade;", ""];

const sample = () =>
  app({
    body: "<button id=look>Look</button><button id=erase>Erase</button><output></output>",
    script: `for (const button of [look, erase]) button.onclick = async () => {
      button.disabled = true;
      const { result } = await ask("tools/call", { name: button.id });
      document.querySelector("output").value = result?.content[0].text;
    };`,
    tools: [
      { name: "look", ...READ_ONLY, ...replying("Seen") },
      { name: "erase", ...DESTRUCTIVE, ...replying("Erased") },
      { name: "hang", ...READ_ONLY, reply: { hang: true } },
    ],
  });

const called = (server) => server.received().map(({ name }) => name);

/** A click can miss a frame that has only just been drawn. Each button works once, so none is pressed twice. */
async function press(page, name: string) {
  const target = view(await inFront(page)).getByRole("button", { name });
  await expect(async () => {
    await target.click({ force: true });
    await expect(target).toBeDisabled({ timeout: 500 });
  }).toPass();
}

async function click(page, name: string, answer: string) {
  await press(page, name);
  await expect(view(page).locator("output")).toHaveText(answer);
}

test("the main stories hold with two tabs on two nodes", async ({ page, context, cluster, model, plugin }) => {
  const server = plugin(sample());
  const host = await cluster({ model, toml: server.toml("sample") });
  await model.script([call("sample__show")], "There.", [{ text: "Slowly" }, { gate: "never" }]);
  await host.open(page);
  await say(page, "show it");
  await expect(log(page).getByText("There.")).toBeVisible();
  await click(page, "Look", "Seen");
  const origin = await view(page)
    .locator("body")
    .evaluate(() => [window.origin, isSecureContext]);
  expect(origin).toEqual([expect.stringMatching(/^https:\/\/\w+\.apps\.test:\d+$/), true]);

  // Round robin decides where a socket lands, so the second tab tries until it is on the other node.
  const other = await context.newPage();
  const sockets = (port: number) => host.metric(port, "casement_sockets");
  await expect(async () => {
    await host.request("/healthz");
    await other.goto(page.url());
    await expect(log(other).getByText("There.")).toBeVisible();
    await expect.poll(() => Promise.all(host.ports.map(sockets)), { timeout: 1500 }).toEqual([1, 1]);
  }).toPass({ intervals: [0] });

  await press(page, "Erase");
  await button(await inFront(other), "Approve").click();
  await expect(view(page).locator("output")).toHaveText("Erased");
  await expect(prompt(page)).toHaveCount(0);

  await say(page, "go on");
  await expect(log(other).getByText("Slowly")).toBeVisible();
  await button(other, "Stop").click();
  await expect(log(page).getByText("Stopped")).toBeVisible();

  await page.reload();
  await expect(log(page)).toHaveText(/show it.*There\..*go on.*Slowly.*Stopped/s);
  await click(page, "Look", "Seen");

  await page.goto(host.url);
  await button(page, "Sample").click();
  await click(page, "Look", "Seen");
  expect(called(server)).toEqual(["show", "look", "erase", "look", "show", "look"]);
  expect(host.accessLog()).toContain("/view/ 200");
  expect(host.accessLog()).not.toMatch(/\/view\/\S/);
});

test("a node killed mid-turn leaves an interrupted turn, a page that works, and no call made twice", async ({
  page,
  cluster,
  model,
  plugin,
}) => {
  const server = plugin(sample());
  const host = await cluster({ model, toml: server.toml("sample") });
  await model.script([call("sample__show")], [{ text: "Working." }, call("sample__hang")], "Back again.");
  await host.open(page);
  await say(page, "go");
  await click(page, "Look", "Seen");
  await expect.poll(() => called(server)).toContain("hang");
  const first = await host.busyNode();
  await host.nodes[first].stop("SIGKILL");

  await expect(page.getByRole("alert")).toContainText("stopped before this reply was finished");
  await expect(button(page, "Stop")).toHaveCount(0);
  await say(page, "again");
  await expect(log(page).getByText("Back again.")).toBeVisible();
  await page.reload();
  await expect(log(page)).toHaveText(/go.*Working\..*stopped before.*again.*Back again\./s);
  await click(page, "Look", "Seen");
  expect(called(server).sort()).toEqual(["hang", "look", "look", "show"]);

  // nginx must not hand a call that it has sent to another node either.
  await host.startNode(first);
  await host.startNginx();
  const { ConversationId } = await host.api("CreateConversation");
  const reply = host.request("/api/RunTool", { ConversationId, PluginId: "sample", ToolName: "hang" });
  await expect.poll(() => called(server)).toHaveLength(5);
  await host.nodes[await host.busyNode()].stop("SIGKILL");
  expect((await reply).statusCode).toBe(502);
  expect(called(server)).toHaveLength(5);
});

test("events stream through nginx: over SSE, and by polling where WebSockets are blocked", async ({
  page,
  cluster,
  model,
}) => {
  const host = await cluster({ model, edits: [NO_WEBSOCKETS] });
  await model.script([{ text: "Bit" }, { gate: "page" }, { text: " by bit." }], [{ text: "Early" }, { gate: "never" }]);
  await host.open(page);
  await say(page, "poll");
  await expect(log(page).getByText("Bit")).toBeVisible();
  await model.release("page");
  await expect(log(page).getByText("Bit by bit.")).toBeVisible();
  expect(host.accessLog()).toContain("POST chat.test/adp/v2/chat/conn/ 200");

  const request = { ConversationId: "c".repeat(32), Contents: [{ Type: "text", Text: "stream" }] };
  const stream = await host.request("/adp/v2/chat", request);
  let events = "";
  stream.on("data", (data) => (events += data));
  while (!events.includes("Early")) await once(stream, "data");
  stream.destroy();
});

test("doctor passes the recipe, and names what is wrong with a proxy that departs from it", async ({ cluster }) => {
  const host = await cluster({ suffix: "localhost" });
  function doctor(env: object = { SSL_CERT_FILE: host.certificate }) {
    const { status, stdout } = spawnSync(binary("casement"), ["doctor", "--config", host.config], { env });
    return `${stdout}exit ${status}`;
  }
  expect(doctor()).toMatch(/ok +public_url.*\nok +sandbox_domain +\*\.apps\.localhost reaches.*exit 0/s);
  expect(doctor({})).toMatch(/FAILED +sandbox_domain.*needs a trusted certificate for \*\.apps\.localhost.*exit 1/s);
  for (const [edit, finding] of [
    [NO_WEBSOCKETS, /warning +public_url.*does not let WebSockets through/],
    [["Host $http_host", "Host 127.0.0.1"], /FAILED +sandbox_domain.*404.*Host unchanged/],
    [["proxy_buffer_size 16k;", ""], /FAILED +sandbox_domain.*502.*proxy_buffer_size/],
  ]) {
    await host.startNginx([edit]);
    expect(doctor()).toMatch(finding);
  }
});
