import type { Schema, ServerEvent } from "./api.js";

type Message = Schema<"Message">;

export const isFinal = (status: Schema<"Status">): boolean => status !== "pending" && status !== "processing";

export const textOf = (message: Message): string =>
  message.Contents.map((content) => (content.Type === "text" ? content.Text : "")).join("");

export const appOf = (message: Message): Schema<"McpApp"> | undefined =>
  message.Contents.find((content) => content.Type === "mcp_app")?.McpApp;

/** The message after `event`: a new object if the event changed it, and otherwise the same one. */
export function applyEvent(message: Message, event: ServerEvent): Message {
  if (event.Type === "response.completed") {
    return event.Response.Messages.find(({ MessageId }) => MessageId === message.MessageId) ?? message;
  }
  if (!("MessageId" in event) || event.MessageId !== message.MessageId) return message;
  if (event.Type === "message.done") return event.Message;
  if (isFinal(message.Status)) return message;
  if (event.Type === "message.processing") return event.Message;
  if (!("ContentIndex" in event)) {
    const call = message.ToolCall;
    const change = "Text" in event ? { Arguments: call?.Arguments + event.Text } : { Progress: event.Progress };
    return { ...message, ToolCall: call && { ...call, ...change } };
  }
  const contents = [...message.Contents];
  const previous = contents[event.ContentIndex];
  const before = event.Type === "text.delta" && previous?.Type === "text" ? previous.Text : "";
  contents[event.ContentIndex] =
    event.Type === "content.added" ? event.Content : { Type: "text", Text: before + event.Text };
  return { ...message, Contents: contents };
}
