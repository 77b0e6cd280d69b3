import { gzipSync } from "node:zlib";
import { app, button, DESTRUCTIVE, log, prompt, replying } from "../chat/helpers.js";
import { call, composer, expect, say, view } from "../harness/index.js";
import { mint, test } from "./helpers.js";

/** Returns a function that gives the gzipped size of all script that the page has fetched from Casement. */
function weighScripts(page, host) {
  const sizes: Promise<number>[] = [];
  page.on("response", (response) => {
    if (response.request().resourceType() !== "script" || !response.url().startsWith(host.url)) return;
    sizes.push(response.body().then((body) => gzipSync(body).length));
  });
  return async () => (await Promise.all(sizes)).reduce((sum, size) => sum + size);
}

test("a page with only a View loads at most 35 kB of script, and the chat page at most 100 kB", async ({
  page,
  context,
  embedding,
}) => {
  const { host, show, signedIn } = await embedding({ args: ["--demo"] });
  const { ThreadId, ConversationId } = await host.run("todo", "show_todos");
  const viewPage = weighScripts(page, host);
  await show(`<casement-view ${signedIn} thread-id="${ThreadId}"></casement-view>`);
  await expect(view(page).getByRole("button", { name: "Add" })).toBeVisible();
  expect(await viewPage()).toBeLessThanOrEqual(35_000);

  const other = await context.newPage();
  const chatPage = weighScripts(other, host);
  await host.open(other, `/c/${ConversationId}`);
  await expect(view(other).getByRole("button", { name: "Add" })).toBeVisible();
  expect(await chatPage()).toBeLessThanOrEqual(100_000);
});

test("the chat works under a strict policy, takes the page's brand, and leaks nothing either way", async ({
  page,
  context,
  embedding,
  model,
}) => {
  const { home, show, heard, signedIn } = await embedding({ args: ["--demo"], model });
  home.files["/page.css"] = `body { letter-spacing: 5px; text-align: right; } button { display: none; }
    casement-chat { --casement-accent: rgb(200, 0, 100); }`;
  await model.script([call("todo__show_todos")], "See [the guide](https://example.com/guide).");
  await show(
    `<link rel="stylesheet" href="/page.css"><casement-chat ${signedIn}></casement-chat>`,
    `const names = () => [...Object.keys(window), ...Object.getOwnPropertyNames(Symbol)];
    window.leaked = () => names().filter((name) => !before.includes(name) && !name.includes("playwright"));
    const before = names();
    addEventListener("casement-link", (event) => event.preventDefault());`,
  );
  await say(page, "todos?");
  await view(page).getByRole("textbox").fill("From another site");
  await view(page).getByRole("button", { name: "Add" }).click();
  await expect(view(page).getByRole("checkbox", { name: "From another site" })).toBeVisible();

  const link = log(page).getByRole("link");
  await expect(link).toHaveCSS("color", "rgb(200, 0, 100)");
  await expect(link).toHaveCSS("letter-spacing", "normal");
  await link.click();
  expect(await heard("link")).toEqual([{ name: "link", url: "https://example.com/guide" }]);
  expect(context.pages()).toHaveLength(1);
  expect((await heard("conversation")).at(-1).title).toBe("todos?");
  await expect(page.getByRole("link", { name: "todos?" })).toHaveAttribute("href", page.url());
  expect(await heard("violation")).toEqual([]);
  expect(
    await page.evaluate(() => [leaked(), document.styleSheets.length, document.adoptedStyleSheets.length]),
  ).toEqual([[], 1, 0]);
  expect(await context.cookies()).toEqual([]);
});

test("a page hears a View's log, size, message and approval, and may take the last two over", async ({
  page,
  embedding,
  plugin,
  model,
}) => {
  const script = `go.onclick = async () => {
    await ask("ui/message", { role: "user", content: [{ type: "text", text: "Hello page" }] });
    tell("notifications/message", { level: "info", data: "clicked" });
    go.textContent = (await ask("tools/call", { name: "erase" })).result.content[0].text;
  };`;
  const tools = [{ name: "erase", ...DESTRUCTIVE, ...replying("Erased") }];
  const server = plugin(app({ body: '<button id="go" style="display:block;height:120px">Go</button>', script, tools }));
  const { host, show, heard, signedIn } = await embedding({ toml: server.toml("sample"), model });
  const { ThreadId: threadId, ConversationId } = await host.run("sample", "show");
  for (const element of [
    `<casement-view ${signedIn} thread-id="${threadId}">`,
    `<casement-chat ${signedIn} conversation-id="${ConversationId}">`,
  ]) {
    await show(
      element,
      `sessionStorage.clear();
      for (const name of ["message", "approval"]) addEventListener("casement-" + name, (event) => event.preventDefault());`,
    );
    await view(page).getByRole("button").click();
    await expect.poll(() => heard("approval")).toHaveLength(1);
    await expect(prompt(page)).toHaveCount(0);
    await host.api("ResolveApproval", {
      ApprovalId: (await heard("approval"))[0].approval.ApprovalId,
      Decision: "approve",
    });
    await expect(view(page).getByRole("button")).toHaveText("Erased");
    expect(await heard("message")).toMatchObject([{ threadId, text: "Hello page", gesture: true }]);
    expect(await heard("log")).toMatchObject([{ threadId, level: "info", data: "clicked" }]);
    expect(await heard("size")).toMatchObject([{ threadId, height: 120 }]);
  }
  expect(await model.requests()).toEqual([]);
});

test("elements with one token share a socket, which closes when the last of them goes", async ({ page, embedding }) => {
  const { host, show, signedIn } = await embedding({ args: ["--demo"] });
  const { ThreadId } = await host.run("todo", "show_todos");
  const sockets = [];
  page.on("websocket", (socket) => sockets.push(socket));
  await show(
    `<casement-view ${signedIn} thread-id="${ThreadId}"></casement-view><casement-chat ${signedIn}></casement-chat>`,
  );
  await button(page, "Todos").click();
  for (const index of [0, 1]) await expect(view(page, index).getByRole("button", { name: "Add" })).toBeVisible();
  expect(sockets).toHaveLength(1);
  await page.evaluate(() => document.body.replaceChildren());
  await expect.poll(() => sockets[0].isClosed()).toBe(true);
});

test("a chat that is made detached, moved, and moved into another document works each time", async ({
  page,
  embedding,
  model,
}) => {
  const { host, home, show } = await embedding({ args: ["--demo"], model });
  delete home.headers["content-security-policy"];
  await model.script([call("todo__show_todos")], "First.", "Second.");
  await show('<p></p><iframe width="900" height="700" srcdoc="<!doctype html><body>"></iframe>');
  await page.evaluate(
    async (properties) => {
      window.chat = Object.assign(document.createElement("casement-chat"), properties);
      await new Promise(requestAnimationFrame);
      document.body.append(chat);
    },
    { server: `${host.url}/`, token: host.token() },
  );
  await say(page, "one");
  await expect(log(page).getByText("First.")).toBeVisible();

  await composer(page).fill("two");
  await page.evaluate(() => document.querySelector("p").append(chat));
  await expect(view(page).getByRole("button", { name: "Add" })).toBeVisible();
  await page.evaluate(() => document.querySelector("iframe").contentDocument.body.append(chat));
  const inner = page.frameLocator("body > iframe");
  await inner.getByRole("textbox", { name: "Message" }).press("Enter");
  await expect(log(inner)).toContainText(/First\.\s*two\s*Second\./);
  await expect(view(inner).getByRole("button", { name: "Add" })).toBeVisible();
  await expect(inner.locator("casement-composer")).toHaveCSS("display", "flex");
});

test("a token that expires in the middle of a turn is replaced, and nothing is lost", async ({
  page,
  embedding,
  model,
}) => {
  const { host, home, show, heard } = await embedding({ model });
  const minted = () => home.requests.filter((path) => path === "/token").length;
  home.files["/token"] = () => mint(host, minted() === 1 ? 3 : 3600);
  await model.script([{ text: "Before " }, { gate: "g" }, { text: "and after." }]);
  // The turn starts elsewhere, so that the first token may expire at any moment.
  const { ConversationId } = await host.api("CreateConversation");
  const turn = await fetch(`${host.url}/adp/v2/chat`, {
    method: "POST",
    headers: { authorization: `Bearer ${host.token()}`, "content-type": "application/json" },
    body: JSON.stringify({ ConversationId, Contents: [{ Type: "text", Text: "go" }] }),
  });
  await show(
    `<casement-chat server="${host.url}" conversation-id="${ConversationId}"></casement-chat>`,
    `document.querySelector("casement-chat").token = async () => (await fetch("/token")).text();`,
  );
  await expect(log(page).getByText("Before")).toBeVisible();
  await expect.poll(minted).toBe(2);
  await model.release("g");
  await turn.text();
  await expect(log(page).locator(".markdown")).toHaveText(["Before and after."]);
  expect(await heard("error")).toEqual([]);
});

test("a chat whose token function fails for a while comes back by itself", async ({ page, embedding }) => {
  const { host, show } = await embedding({ args: ["--demo"] });
  await show(
    `<casement-chat server="${host.url}"></casement-chat>`,
    `document.querySelector("casement-chat").token = () => window.ready ?? Promise.reject(new Error("offline"));`,
  );
  await expect(page.getByText(/signed out/i)).toBeVisible();
  await page.evaluate((token) => Object.assign(window, { ready: token }) && undefined, host.token());
  await button(page, "Todos").click();
  await expect(view(page).getByRole("button", { name: "Add" })).toBeVisible();
});

test("calls that are refused together share one new token", async ({ page, embedding }) => {
  const { host, show } = await embedding();
  await show("");
  const outcome = await page.evaluate(
    async ([server, token]) => {
      const { Client } = await import(`${server}/embed.js`);
      let asked = 0;
      const client = new Client(server, () => (asked++ ? token : "stale"));
      const sessions = await Promise.all(Array.from({ length: 5 }, () => client.call("DescribeSession", {})));
      return { asked, users: sessions.map(({ UserId }) => UserId) };
    },
    [host.url, host.token()],
  );
  expect(outcome).toEqual({ asked: 2, users: Array(5).fill("ada") });
});

test("a fixed token that expires signs the chat out, and a new one brings it back with its draft", async ({
  page,
  embedding,
  model,
}) => {
  const { host, show, heard } = await embedding({ model });
  await model.script("Hello.");
  const setToken = (token: string) =>
    page.locator("casement-chat").evaluate((chat, token) => chat.setAttribute("token", token), token);
  await show(`<casement-chat server="${host.url}" token="${mint(host, 3600)}"></casement-chat>`);
  await say(page, "hi");
  await expect(log(page).getByText("Hello.")).toBeVisible();
  await composer(page).fill("half a thought");
  await setToken(mint(host, 2));
  await expect(page.getByRole("heading", { name: "You are signed out" })).toBeVisible();
  expect(await heard("error")).toMatchObject([{ code: "AuthFailure.InvalidAuthorization" }]);

  await setToken(mint(host, 3600));
  await expect(log(page).getByText("Hello.")).toBeVisible();
  await expect(composer(page)).toHaveValue("half a thought");
});

test("a page on an origin that is not allowed is told what to add, and reaches no plugin", async ({
  page,
  embedding,
  plugin,
}) => {
  const server = plugin(app());
  const { host, home, show, heard, signedIn } = await embedding({ allowed: false, toml: server.toml("sample") });
  const { ThreadId } = await host.run("sample", "show");
  await show(
    `<casement-view ${signedIn} thread-id="${ThreadId}"></casement-view><casement-chat ${signedIn}></casement-chat>`,
  );
  for (const element of ["casement-view", "casement-chat"]) {
    await expect(page.locator(element)).toContainText(`allowed_origins lists ${home.url}`);
  }
  expect(await heard("error")).toContainEqual(expect.objectContaining({ code: "Unreachable" }));
  expect(server.received()).toHaveLength(1);
});

test("someone else's View or conversation looks like one that does not exist", async ({ page, embedding, plugin }) => {
  const { host, show, heard } = await embedding({ toml: plugin(app()).toml("sample") });
  const { ThreadId, ConversationId } = await host.run("sample", "show");
  const asGrace = `server="${host.url}" token="${host.token("grace")}"`;
  async function outcome(threadId: string, conversationId: string) {
    await show(
      `<casement-view ${asGrace} thread-id="${threadId}"></casement-view><casement-chat ${asGrace} conversation-id="${conversationId}"></casement-chat>`,
    );
    await expect(page.getByText("This conversation does not exist")).toBeVisible();
    await expect.poll(() => heard("error")).toHaveLength(2);
    return (await heard("error"))
      .map(({ message }) => message.replace(threadId, "").replace(conversationId, ""))
      .sort();
  }
  expect(await outcome(ThreadId, ConversationId)).toEqual(await outcome(`thr_${"0".repeat(32)}`, "0".repeat(32)));
});
