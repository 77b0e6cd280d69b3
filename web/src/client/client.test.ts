import { EventEmitter } from "node:events";
import { expect, test, vi } from "vitest";
import { Client } from "./client.js";

/** A connected socket whose events the test sends, since the race needs them in one exact order. */
const socket = Object.assign(new EventEmitter(), {
  active: true,
  connected: true,
  onAny: (listener) => socket.on("any", listener),
  emitWithAck: async () => ({}),
});
vi.mock("socket.io-client", () => ({
  Manager: class {
    socket = () => socket;
  },
}));

test("a follower that joins late gets the events that it missed, even if a live one overtakes them", () => {
  const client = new Client("http://localhost", "token");
  const follow = (afterSeq: number) => {
    const heard = [];
    client.follow("c", afterSeq, ({ Seq }) => heard.push(Seq), vi.fn());
    return heard;
  };
  const send = (...numbers: number[]) => {
    for (const Seq of numbers) socket.emit("any", "event", { Type: "message.done", ConversationId: "c", Seq });
  };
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
