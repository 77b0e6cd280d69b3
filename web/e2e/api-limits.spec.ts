// The stock Socket.IO client against the limits. No browser is started.
import { io } from "socket.io-client";
import { expect, test } from "./harness/index.js";

const LIMITS = "[limits]\nbacklog_events = 2\narguments_bytes = 1_000_000\n";

for (const transports of [["websocket"], ["polling"], ["polling", "websocket"]]) {
  test(`a client over ${transports.join(" and then ")} comes back by itself when it is cut off`, async ({
    serve,
    plugin,
  }) => {
    const host = await serve({ toml: LIMITS + plugin({ tools: [{ name: "echo" }] }).toml("app") });
    const { ConversationId } = await host.api("CreateConversation");
    for (let count = 0; count < 20; count++) await host.run("app", "echo", {}, ConversationId);
    const options = { path: "/adp/v2/chat/conn/", auth: { token: host.token() }, reconnectionDelay: 10 };
    const socket = io(host.url, { ...options, transports, forceNew: true });
    const next = (name: string) => new Promise((resolve) => socket.once(name, resolve));
    const served = async () => {
      await next("connect");
      await expect.poll(() => socket.io.engine.transport.name).toBe(transports.at(-1));
      const reply = await socket.emitWithAck("DescribeSession", { Padding: "x".repeat(1_000_000) });
      expect(reply.UserId).toBe("ada");
    };
    try {
      await served();
      // Catching up queues far more than two events at once.
      socket.emit("Subscribe", { ConversationId, AfterSeq: 0 });
      await served();
      const error = next("error");
      socket.emit("DescribeSession", { Padding: "x".repeat(3_000_000) });
      await served();
      if (transports.at(-1) === "websocket") expect((await error).Error.Message).toContain("limits.arguments_bytes");
    } finally {
      socket.close();
    }
  });
}
