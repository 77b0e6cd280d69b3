import { EventEmitter } from "node:events";
import { beforeEach, expect, test, vi } from "vitest";
import { Client } from "./client.js";

/** A connected socket whose events the test sends, since the race needs them in one exact order. */
const socket = Object.assign(new EventEmitter(), {
  active: true,
  connected: true,
  onAny: (listener) => socket.on("any", listener),
  emitWithAck: vi.fn(),
});
vi.mock("socket.io-client", () => ({
  Manager: class {
    socket = () => socket;
  },
}));

beforeEach(() => {
  socket.removeAllListeners();
  socket.emitWithAck.mockReset().mockResolvedValue({});
});

function following() {
  const client = new Client("http://localhost", "token");
  return (afterSeq: number) => {
    const heard = [];
    client.follow("c", afterSeq, ({ Seq }) => heard.push(Seq), vi.fn());
    return heard;
  };
}

function send(...numbers: number[]) {
  for (const Seq of numbers) socket.emit("any", "event", { Type: "message.done", ConversationId: "c", Seq });
}

test("a follower that joins late gets the events that it missed, even if a live one overtakes them", () => {
  const follow = following();
  const first = follow(3);
  send(4, 5, 6);
  const second = follow(4);
  // 7 is live, and 5 to 7 answer the second follower's subscription.
  send(7, 5, 6, 7, 8);
  const third = follow(6);
  send(7, 8, 9);
  expect(first).toEqual([4, 5, 6, 7, 8, 9]);
  expect(second).toEqual([7, 5, 6, 7, 8, 9]);
  expect(third).toEqual([7, 8, 9]);
});

test("a follower whose subscription is cut off asks again from where it began", async () => {
  async function reconnect() {
    await new Promise((resolve) => setTimeout(resolve));
    socket.emit("connect");
    return socket.emitWithAck.mock.lastCall[1].AfterSeq;
  }
  const follow = following();
  follow(6);
  socket.emitWithAck.mockRejectedValueOnce(new Error("disconnected"));
  const late = follow(4);
  send(7);
  expect(await reconnect()).toBe(4);
  send(5, 6, 7);
  expect(late).toEqual([7, 5, 6, 7]);
  expect(await reconnect()).toBe(7);
});

test("a gateway's error is not taken for an export", async () => {
  vi.spyOn(globalThis, "fetch").mockResolvedValueOnce(Response.json({ message: "Bad gateway" }, { status: 502 }));
  await expect(new Client("http://localhost", "token").exportAudit({})).rejects.toMatchObject({ code: "Unreachable" });
});
