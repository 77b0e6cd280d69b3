import type { CasementError, Schema } from "../client/index.js";
import { raise } from "../ui/events.js";
import { cleanList, isContents, isResource, isResourceTemplate, isTool } from "./clean.js";
import { isObject, isString, type Json, parseObject } from "./json.js";
import { invalid, RpcError } from "./rpc.js";
import type { Session } from "./session.js";

type Handler = (session: Session, params: Json, gesture: boolean) => Promise<object>;

export const stringIn = (params: Json, key: string): string => {
  const value = params[key];
  return isString(value) ? value : invalid(`${key} must be a string.`);
};

const objectText = (value: unknown, key: string) =>
  value == null || isObject(value) ? JSON.stringify(value ?? undefined) : invalid(`${key} must be an object.`);

const list = (method: Schema<"ListMethod">, key: string, check: (item: unknown) => unknown): [string, Handler] => [
  method,
  async ({ client, ids }, params) => {
    const cursor = params.cursor == null ? undefined : stringIn(params, "cursor");
    const { Result } = await client.call("DescribeMCPList", { ...ids, Method: method, Cursor: cursor });
    return cleanList(parseObject(Result) ?? {}, key, check);
  },
];

export async function readResource({ client, ids }: Session, params: Json) {
  const { Contents } = await client.call("ReadMCPResource", { ...ids, Uri: stringIn(params, "uri") });
  const contents = Contents.map(({ Uri, MimeType, Text, Blob, Meta }) => ({
    uri: Uri,
    mimeType: MimeType,
    text: Text,
    blob: Blob,
    _meta: parseObject(Meta),
  }));
  return { contents: contents.filter(isContents) };
}

async function callTool(session: Session, params: Json) {
  const request = { ToolName: stringIn(params, "name"), Arguments: objectText(params.arguments, "arguments") };
  return session.readResult((await session.client.call("CallMCPTool", { ...session.ids, ...request })).Result);
}

async function saveState(session: Session, { state }: Json) {
  const text =
    state === undefined ? invalid("state must be an object or null.") : (objectText(state, "state") ?? "null");
  await session
    .inOrder(() => session.client.call("SaveViewState", { ThreadId: session.threadId, State: text }))
    .catch(({ code, message }: CasementError) => {
      throw new RpcError(code === "LimitExceeded" || code === "InvalidParameter" ? -32602 : -32603, message);
    });
  session.viewState = text;
  return {};
}

async function updateContext(session: Session, params: Json) {
  const request = { ThreadId: session.threadId, Context: JSON.stringify(params) };
  await session.inOrder(() => session.client.call("UpdateModelContext", request));
  session.contextUpdates++;
  return {};
}

async function sendMessage(session: Session, { content }: Json, gesture: boolean) {
  const blocks = [content].flat();
  const texts = blocks.flatMap((block) =>
    isObject(block) && block.type === "text" && isString(block.text) ? block.text : [],
  );
  if (texts.length < blocks.length) session.notice("ui/message carries only text; other blocks were left out.");
  const text = texts.join("\n\n");
  if (!text.trim()) return { isError: true };
  const detail = { threadId: session.threadId, text, gesture: session.spend(gesture) };
  // The model must get the context that the View published just before its message.
  const untaken = await session.inOrder(() => raise(session.view, "casement-message", detail));
  if (untaken) session.notice("The page did not take the app's message.");
  return untaken ? { isError: true } : {};
}

/** What a View may ask once its own tool call has been let through. */
export const requests = new Map<string, Handler>([
  ["tools/call", callTool],
  ["resources/read", readResource],
  list("tools/list", "tools", isTool),
  list("resources/list", "resources", isResource),
  list("resources/templates/list", "resourceTemplates", isResourceTemplate),
  ["ui/set-view-state", saveState],
  ["ui/update-model-context", updateContext],
  ["ui/message", sendMessage],
  ["ui/open-link", async (...request) => (await import("./consent.js")).openLink(...request)],
  ["ui/download-file", async (session, params) => (await import("./consent.js")).download(session, params)],
]);
