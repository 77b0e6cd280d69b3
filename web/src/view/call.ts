import { applyEvent, appOf, type Client, isFinal, type Reply, type Schema, textOf } from "../client/index.js";
import { type Json, parseObject, parsePartial } from "./json.js";

type Message = Schema<"Message">;

/**
 * Calls `onChange` with the tool call each time it changes, until it is final or the returned function is called.
 * `onLost` means that the rest will not come.
 */
export function followCall(
  client: Client,
  { Message: first, Seq }: Reply<"DescribeView">,
  onChange: (message: Message) => void,
  onLost: (error: Error) => void,
): () => void {
  if (isFinal(first.Status)) return () => {};
  let message = first;
  // Others may have subscribed already, so pieces can be missing until the whole message has been sent again.
  let whole = false;
  const stop = client.follow(
    first.ConversationId,
    Seq,
    (event) => {
      if (event.Type === "arguments.delta" && !whole) return;
      let next = applyEvent(message, event);
      if (event.Type === "response.completed" && event.Response.RecordId === first.RecordId && !isFinal(next.Status)) {
        next = { ...next, Status: "stop" };
      }
      if (next === message) return;
      whole ||= event.Type === "message.processing";
      message = next;
      if (isFinal(message.Status)) stop();
      onChange(message);
    },
    onLost,
  );
  return stop;
}

/** Tells one handshake's View about its tool call: partial input, the input once, then the result or its cancellation. */
export class Delivery {
  #partial = "{}";
  #inputSent = false;
  #ended = false;
  #latest?: Message;
  #pause?: number;

  constructor(
    private readonly notify: (name: string, params: Json) => void,
    private readonly readResult: (text: string) => Json,
  ) {}

  update(message: Message): void {
    this.#latest = message;
    const text = message.ToolCall?.Arguments.trim() || "{}";
    if (message.Status === "pending") this.#sendPartial(text);
    else this.#sendWhole(message, text);
  }

  #sendWhole(message: Message, text: string): void {
    const input = this.#inputSent ? undefined : parseObject(text);
    const result = appOf(message)?.ToolResult;
    if (!this.#inputSent && (input || result)) this.notify("tool-input", { arguments: input ?? {} });
    this.#inputSent = true;
    if (this.#ended || !isFinal(message.Status)) return;
    this.#ended = true;
    if (result) this.notify("tool-result", this.readResult(result));
    else this.notify("tool-cancelled", { reason: textOf(message) || "The tool call was stopped." });
  }

  /** Each partial repeats all that came before, so they get rarer as the arguments grow. */
  #sendPartial(text: string): void {
    if (this.#pause || this.#inputSent) return;
    const input = parsePartial(text);
    const partial = JSON.stringify(input);
    if (input && partial !== this.#partial) this.notify("tool-input-partial", { arguments: input });
    this.#partial = partial;
    const sent = this.#latest;
    this.#pause = setTimeout(
      () => {
        this.#pause = undefined;
        if (this.#latest && this.#latest !== sent) this.update(this.#latest);
      },
      30 + text.length / 1000,
    );
  }
}
