import { call, composer, expect, say, test, view } from "../harness/index.js";
import { app, button, log, READ_ONLY, replying } from "./helpers.js";

test("a reply streams, with its reasoning folded, and can be stopped", async ({ page, serve, model }) => {
  const host = await serve({ model });
  await model.script(
    [{ reasoning: "They want a list." }, { text: "- one\n- tw" }, { gate: "half" }, { text: "o" }],
    "Next.",
  );
  await host.open(page);
  await say(page, "count");
  await expect(log(page).getByRole("listitem")).toHaveText(["one", "tw"]);
  await button(page, /Reasoning|Thinking/).click();
  await expect(page.getByText("They want a list.")).toBeVisible();

  await button(page, "Stop").click();
  await expect(log(page).getByText("Stopped")).toBeVisible();
  await say(page, "go on");
  await expect(log(page).getByText("Next.")).toBeVisible();
  await expect(log(page).getByRole("listitem")).toHaveText(["one", "tw"]);
});

test("a message typed during a reply is sent after it", async ({ page, serve, model }) => {
  const host = await serve({ model });
  await model.script([{ text: "First" }, { gate: "g" }, { text: " answer." }], "Second answer.");
  await host.open(page);
  await say(page, "one");
  await expect(log(page).getByText("First")).toBeVisible();
  await say(page, "two");
  await expect(page.getByText("Will be sent after this reply")).toBeVisible();
  await model.release("g");
  await expect(log(page)).toHaveText(/one\s*First answer\.\s*two\s*Second answer\./);
});

test("a tool card shows the arguments, the text and the duration, and a failure opens by itself", async ({
  page,
  serve,
  model,
  plugin,
}) => {
  const tools = [
    { name: "add", title: "Add up", ...READ_ONLY, ...replying("The sum is 5") },
    { name: "divide", ...READ_ONLY, ...replying("Cannot divide by zero", { isError: true }) },
  ];
  const host = await serve({ model, toml: plugin({ tools }).toml("maths") });
  await model.script([call("maths__add", { a: 2, b: 3 }), call("maths__divide")], "Done.");
  await host.open(page);
  await say(page, "sums");
  await expect(page.getByText("Cannot divide by zero")).toBeVisible();
  await button(page, /^Add up · maths · [\d.]+ m?s$/).click();
  await expect(page.getByText('"a": 2,')).toBeVisible();
  await expect(page.getByText("The sum is 5")).toBeVisible();
});

test("a failed turn says why, and can be tried again", async ({ page, serve, model }) => {
  const host = await serve({ model });
  await model.script({ status: 401, body: '{"error":{"message":"Incorrect API key"}}' }, "Better now.");
  await host.open(page);
  await say(page, "hello");
  await expect(page.getByRole("alert")).toContainText("key");
  await page.reload();
  await button(page, "Try again").click();
  await expect(log(page).getByText("Better now.")).toBeVisible();
  await expect(button(page, "Try again")).toHaveCount(0);
});

test("a message that is refused goes back to the composer", async ({ page, serve, model }) => {
  const host = await serve({ model });
  const long = "word ".repeat(60_000).trim();
  await host.open(page);
  await say(page, long);
  await expect(page.getByRole("alert")).toContainText(/limit/i);
  expect(await composer(page).inputValue()).toBe(long);
  expect(await model.requests()).toEqual([]);
});

test("a reconnect in the middle of a turn misses and repeats nothing", async ({
  page,
  context,
  serve,
  model,
  plugin,
}) => {
  const server = plugin(app({ body: "<input>" }));
  const host = await serve({ model, toml: server.toml("sample") });
  await model.script(
    [call("sample__show", { n: 1 })],
    [{ text: "Alpha " }, { gate: "offline" }, { text: "beta." }, call("sample__show", { n: 2 })],
    [{ text: "Gamma " }, { gate: "online" }, { text: "delta." }],
  );
  await host.open(page);
  await say(page, "go");
  await expect(log(page).getByText("Alpha")).toBeVisible();
  await view(page).getByRole("textbox").fill("typed before");

  await context.setOffline(true);
  await expect(page.getByText("Reconnecting")).toBeVisible();
  await model.release("offline");
  await model.reached("online");
  await context.setOffline(false);
  await expect(log(page).getByText("Gamma")).toBeVisible();
  await model.release("online");

  await expect(log(page).locator(".markdown")).toHaveText(["Alpha beta.", "Gamma delta."]);
  await expect(page.locator("casement-view")).toHaveCount(2);
  await expect(view(page, 0).getByRole("textbox")).toHaveValue("typed before");
  await expect(view(page, 1).locator("body")).toHaveAttribute("data-result", /"n":2/);
  expect(server.received().map((params) => params.arguments)).toEqual([{ n: 1 }, { n: 2 }]);
});

test("a page that missed too much to catch up reads the conversation again", async ({
  page,
  context,
  serve,
  plugin,
}) => {
  const host = await serve({ toml: plugin({ tools: [{ name: "echo", ...READ_ONLY }] }).toml("sample") });
  const { ConversationId } = await host.run("sample", "echo", { n: "first" });
  await host.open(page, `/c/${ConversationId}`);
  await host.run("sample", "echo", { n: "live" }, ConversationId);
  await expect(page.getByText('{"n":"live"}')).toBeVisible();
  await context.setOffline(true);
  await expect(page.getByText("Reconnecting")).toBeVisible();
  await Promise.all(Array.from({ length: 101 }, (_, n) => host.run("sample", "echo", { n }, ConversationId)));
  await host.run("sample", "echo", { n: "last" }, ConversationId);
  await context.setOffline(false);
  await expect(page.getByText('{"n":"last"}')).toBeInViewport();
  await host.run("sample", "echo", { n: "live again" }, ConversationId);
  await expect(page.getByText('{"n":"live again"}')).toBeInViewport();
});

test("where WebSocket is blocked, a turn streams by polling", async ({ page, serve, model }) => {
  const host = await serve({ model });
  await model.script([{ text: "慢一点" }, { gate: "g" }, { text: "也能到。" }]);
  // The upgrade is refused, as by a proxy that does not pass it on.
  await page.addInitScript(() => {
    window.WebSocket = new Proxy(WebSocket, { construct: (Real) => new Real(`ws://${location.host}/refused`) });
  });
  await host.open(page);
  await say(page, "你好");
  await expect(log(page).getByText("慢一点")).toBeVisible();
  await model.release("g");
  await expect(log(page).getByText("慢一点也能到。")).toBeVisible();
});

test("two tabs show one turn, whenever they join it, and its tool runs once", async ({
  page,
  context,
  serve,
  model,
  plugin,
}) => {
  const server = plugin(app({ body: "<p>Ready</p>" }));
  const host = await serve({ model, toml: server.toml("sample") });
  await model.script([{ text: "One " }, { gate: "g" }, { text: "moment." }, call("sample__show")], "There.");
  await host.open(page);
  await say(page, "show it");
  await expect(log(page).getByText("One")).toBeVisible();

  const other = await context.newPage();
  await other.goto(page.url());
  await expect(log(other).getByText("One")).toBeVisible();
  await model.release("g");
  for (const tab of [page, other]) {
    await expect(log(tab).locator(".markdown")).toHaveText(["One moment.", "There."]);
    await expect(view(tab).locator("body")).toHaveAttribute("data-result", /content/);
  }
  expect(server.received()).toHaveLength(1);
});

test("a turn that a crash cut short ends, and the chat goes on", async ({ page, serve, model }) => {
  const host = await serve({ model });
  await model.script([{ text: "Half" }, { gate: "never" }], "Whole.");
  await host.open(page);
  await say(page, "one");
  await expect(log(page).getByText("Half")).toBeVisible();
  await host.restart("SIGKILL");
  await expect(button(page, "Stop")).toHaveCount(0);
  await say(page, "two");
  await expect(log(page).getByText("Whole.")).toBeVisible();
});

test("clearing the context keeps the messages on the page and out of the model's request", async ({
  page,
  serve,
  model,
}) => {
  const host = await serve({ model });
  await model.script("Noted.", "No idea.");
  await host.open(page);
  await say(page, "remember 42");
  await button(page, "Clear the model’s context").click();
  await expect(page.getByText("The model does not see the messages above")).toBeVisible();
  await page.reload();
  await say(page, "what was it?");
  await expect(log(page)).toHaveText(/Noted\.\s*The model does not see the messages above\s*what was it\?\s*No idea\./);
  expect((await model.requests())[1].messages).toMatchObject([{ text: "what was it?" }]);
});

test("a View's message starts a turn after a click, and otherwise waits in the composer", async ({
  page,
  serve,
  model,
  plugin,
}) => {
  const script = `const send = (text) => ask("ui/message", { role: "user", content: [{ type: "text", text }] });
    document.querySelector("button").onclick = () => send("Clicked");
    await send("Earlier");
    send("Unasked");`;
  const host = await serve({ model, toml: plugin(app({ body: "<button>Ask</button>", script })).toml("sample") });
  await model.script("Heard.");
  await host.open(page, `/c/${(await host.run("sample", "show")).ConversationId}`);
  // Looking into a frame counts as a gesture there, so wait from outside.
  await expect(composer(page)).toHaveValue("Unasked");
  await view(page).getByRole("button").click();
  await expect(log(page)).toContainText(/Clicked\s*Sent by Sample\s*Heard\./);
  expect(JSON.stringify(await model.requests())).not.toContain("Unasked");
});
