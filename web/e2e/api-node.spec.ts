// Tencent's unmodified Node SDK and the stock Socket.IO client. No browser is started.
import fs from "node:fs";
import { backend, HTML, RESULT, test, URI } from "./api/helpers.js";
import { call, expect } from "./harness/index.js";

const ADA = { Type: 5, AppKey: "acme-app", UserId: "ada" };
const CHAT = "c".repeat(32);
const SHOW = { PluginId: "todo", ToolName: "show_todos" };

const code = (reply: Promise<unknown>) =>
  reply.then(
    () => "no error",
    (error) => error.code,
  );

for (const transport of ["websocket", "polling"]) {
  test(`a turn over ${transport} opens a View that a backend reads, calls and finds in history`, async ({
    host,
    model,
    connect,
  }) => {
    const act = backend(host);
    const { ConversationId } = await act("CreateConversation", ADA);
    const chat = await connect((await act("CreateWebSocketToken", ADA)).Token, { transports: [transport] });
    await model.script([call("todo__show_todos")], "有一条 😀");
    chat.say(ConversationId, "查看待办", { Incremental: false });

    expect((await chat.next("request_ack")).RequestId).toBe("r1");
    const early = (await chat.next("content.added")).Content.McpApp;
    expect(early).toEqual({ ThreadId: expect.any(String), PluginId: "todo", ResourceUri: URI });
    const ids = { ThreadId: early.ThreadId, PluginId: "todo" };
    expect((await act("ReadMCPResource", { ...ids, Uri: URI })).Contents[0].Text).toBe(HTML);
    const { Contents } = (await chat.next("message.done")).Message;
    expect(JSON.parse(Contents[0].McpApp.ToolResult)).toEqual(RESULT);
    expect((await chat.next("text.replace")).Text).toBe("有一条 😀");
    expect((await chat.next("response.completed")).Response.Messages[0].Contents).toEqual(Contents);
    expect((await model.requests())[1].messages.at(-1).text).toBe("1 todo");

    const added = await act("CallMCPTool", { ...ids, ToolName: "add_todo", Arguments: '{"title":"写周报"}' });
    expect(JSON.parse(added.Result).structuredContent).toEqual({ title: "写周报" });
    const history = async (more) =>
      (await act("DescribeConversationMessageList", { ConversationId, ...more })).Messages;
    expect((await history({}))[1]).toEqual(expect.not.objectContaining({ ToolCall: expect.anything() }));
    expect((await history({ Extended: true }))[1]).toMatchObject({ Contents, ToolCall: SHOW });
  });
}

test("a backend acts for every user of its tenant and for nobody else", async ({ host, todo, connect }) => {
  const [acme, globex, rotated] = ["acme", "globex", "acme-2"].map((id) => backend(host, id));
  const { ConversationId } = await acme("CreateConversation", ADA);
  const neighbour = await connect((await globex("CreateUserToken", { UserId: "ada" })).Token);
  const { McpApp } = await acme("RunTool", { ConversationId, ...SHOW });
  const direct = await host.run("todo", "show_todos");
  const add = { ThreadId: McpApp.ThreadId, PluginId: "todo", ToolName: "add_todo" };

  for (const [act, action, request, expected] of [
    [globex, "CallMCPTool", add, "ResourceNotFound"],
    [globex, "DeleteConversation", { ConversationId, UserId: "ada" }, "ResourceNotFound"],
    [globex, "CreateUserToken", ADA, "UnauthorizedOperation"],
    [acme, "CallMCPTool", { ...add, UserId: "bob" }, "ResourceNotFound"],
    [acme, "CallMCPTool", { ...add, ThreadId: direct.ThreadId, UserId: "ada" }, "ResourceNotFound"],
    [acme, "DescribeAuditList", ADA, "UnauthorizedOperation"],
    [acme, "DescribeConversationList", {}, "MissingParameter"],
    [acme, "CreateUserToken", { ...ADA, ExpiresIn: 31 * 86_400 }, "InvalidParameter"],
    [backend(host, "acme", "globex-secret"), "CallMCPTool", add, "AuthFailure.SignatureFailure"],
  ] as const) {
    expect(await code(act(action, request)), `${action} ${JSON.stringify(request)}`).toBe(expected);
  }
  expect((await neighbour.act("Subscribe", { ConversationId, AfterSeq: 0 })).Error.Code).toBe("ResourceNotFound");
  expect((await neighbour.act("DescribeConversationList")).TotalCount).toBe("0");
  expect(neighbour.events.filter((event) => event.ConversationId)).toEqual([]);
  expect(todo.received()).toHaveLength(2);

  await rotated("CallMCPTool", add);
  const row = JSON.parse(host.cli("audit", "--json", "--tool", "add_todo", "--decision", "allowed"));
  expect(row).toMatchObject({ User: "acme:ada", Origin: "api" });
});

test("taking a tenant out of the configuration ends its users' tokens", async ({ host }) => {
  const { Token } = await backend(host, "globex")("CreateUserToken", { UserId: "ada" });
  await host.api("DescribeSession", {}, Token);
  fs.writeFileSync(host.config, fs.readFileSync(host.config, "utf8").replaceAll("globex", "initech"));
  await host.restart();
  await expect(host.api("DescribeSession", {}, Token)).rejects.toThrow("no longer configured");
});

test("a backend's own agent meets the same approvals, and reads what Views publish", async ({
  host,
  todo,
  connect,
}) => {
  const act = backend(host);
  const { ConversationId } = await act("CreateConversation", ADA);
  const page = await connect((await act("CreateUserToken", ADA)).Token);
  await page.act("Subscribe", { ConversationId, AfterSeq: 0 });
  const [{ PluginId, ToolName, ModelName }] = (await act("DescribeToolList", ADA)).ToolList;
  const { Text, McpApp } = await act("RunTool", { ConversationId, PluginId, ToolName });
  expect([ModelName, Text]).toEqual(["todo__show_todos", "1 todo"]);
  await page.act("UpdateModelContext", { ThreadId: McpApp.ThreadId, Context: '{"structuredContent":{"open":1}}' });
  expect((await act("DescribeModelContextList", { ConversationId })).ContextList[0].Text).toBe('{"open":1}');

  const running = code(act("RunTool", { ConversationId, PluginId, ToolName: "add_todo" }));
  const { Approval } = await page.next("approval.requested");
  expect((await act("DescribeApprovalList")).ApprovalList).toEqual([Approval]);
  expect((await backend(host, "globex")("DescribeApprovalList")).ApprovalList).toEqual([]);
  await page.act("ResolveApproval", { ApprovalId: Approval.ApprovalId, Decision: "deny" });
  expect(await running).toBe("UnauthorizedOperation");
  expect(todo.received()).toHaveLength(1);
});

test("a socket needs a token that is unused, and an origin that is allowed", async ({ host, connect }) => {
  const { Token } = await backend(host)("CreateWebSocketToken", ADA);
  await expect(connect(Token, { extraHeaders: { origin: "https://evil.example" } })).rejects.toThrow();
  const attempts = await Promise.allSettled([1, 2, 3].map(() => connect(Token)));
  expect(attempts.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected", "rejected"]);
  await expect(connect(Token)).rejects.toThrow("has been used");
  await expect(connect(undefined)).rejects.toThrow("auth: {token}");
});

test("a turn outlives its token, and a new socket picks it up where it was", async ({ host, model, connect }) => {
  const act = backend(host);
  await model.script([call("todo__show_todos")], [{ text: "Half " }, { gate: "g" }, { text: "and half" }]);
  const first = await connect((await act("CreateWebSocketToken", ADA)).Token);
  first.say(CHAT, "Go");
  await first.next("text.delta");
  first.socket.io.engine.close();

  // On a slow machine a token can expire before it has opened its socket.
  let brief = first;
  await expect(async () => {
    brief = await connect((await act("CreateUserToken", { ...ADA, ExpiresIn: 1 })).Token);
  }).toPass();
  expect((await brief.next("error")).Error).toMatchObject({ Code: 460001, Message: expect.stringMatching(/expired/) });
  await expect.poll(() => brief.socket.connected).toBe(false);

  const second = await connect((await act("CreateWebSocketToken", ADA)).Token);
  const AfterSeq = first.events.findLast((event) => event.Seq).Seq;
  expect(await second.act("Subscribe", { ConversationId: CHAT, AfterSeq, Incremental: true })).toEqual({});
  await model.release("g");
  await second.next("response.completed");
  expect(second.events.map(({ Type, Text, Message }) => [Type, Text ?? Message?.Contents[0].Text])).toEqual([
    ["message.processing", "Half "],
    ["text.delta", "and half"],
    ["message.done", "Half and half"],
    ["response.completed", undefined],
  ]);
});

test("a stock client comes back by itself after a restart", async ({ host, connect }) => {
  const { socket } = await connect(host.token(), { reconnection: true, reconnectionDelay: 50 });
  const before = socket.id;
  await host.restart();
  await expect.poll(() => socket.connected && socket.id !== before).toBe(true);
});

test("a socket stops a turn, and hears why a request is refused", async ({ host, model, connect }) => {
  const [ada, bob] = [await connect(host.token("ada")), await connect(host.token("bob"))];
  await model.script([{ text: "Once" }, { gate: "never" }]);
  ada.say(CHAT, "cut 😀".slice(0, -1));
  const { RecordId } = await ada.next("text.delta");
  expect((await model.requests())[0].messages[0].text).toBe("cut \ufffd");

  bob.say(CHAT, "Let me in");
  expect((await bob.next("error")).Error).toMatchObject({ Code: 460010, RequestId: "r1" });
  bob.socket.emit("stop_generation", { Type: "stop_generation", StopGeneration: { RecordId } });
  expect((await bob.next("error")).Error.Code).toBe(460010);
  for (const payload of ["text", [], { Request: { Contents: 7 } }, Buffer.from("binary")]) {
    bob.socket.emit("request", payload);
    expect((await bob.next("error")).Error.Code).toBe(400);
  }
  expect((await bob.act("Frobnicate")).Error.Code).toBe("InvalidAction");

  ada.socket.emit("stop_generation", { Type: "stop_generation", StopGeneration: { RecordId } });
  expect((await ada.next("response.completed")).Response.Status).toBe("stop");
});

test("actions that replace each other take effect in the order in which they were sent", async ({ host, connect }) => {
  const { ConversationId, ThreadId } = await host.run("todo", "show_todos");
  const page = await connect(host.token());
  const { Seq } = await page.act("DescribeView", { ThreadId });
  await Promise.all(
    Array.from({ length: 20 }, (_, n) => [
      page.act("Unsubscribe", { ConversationId }),
      page.act("Subscribe", { ConversationId, AfterSeq: Seq }),
      page.act("SaveViewState", { ThreadId, State: `${n}` }),
    ]).flat(),
  );
  expect((await page.act("DescribeView", { ThreadId })).ViewState).toBe("19");
  await host.run("todo", "add_todo", {}, ConversationId);
  await page.next("response.completed");
  expect(page.events.filter(({ Type }) => Type === "message.done")).toHaveLength(1);
});
