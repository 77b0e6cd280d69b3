/** The host's side of `ui/initialize`. */
import type {
  McpUiHostCapabilities,
  McpUiHostContext,
  McpUiInitializeResult,
  McpUiResourceMeta,
} from "@modelcontextprotocol/ext-apps";
import { version } from "../../package.json";
import type { Reply } from "../client/index.js";
import { isTool } from "./clean.js";
import { isObject, type Json, parseObject } from "./json.js";

const PROTOCOL_VERSION = "2026-01-26";

export const isGreeting = (method: unknown) => method === "ui/initialize" || method === "initialize";

/** The capabilities that a View declares. */
export function declaredIn(params: Json): Json {
  const declared = params.appCapabilities ?? params.capabilities;
  return isObject(declared) ? declared : {};
}

const capabilities = ({ csp = {}, permissions = {} }: McpUiResourceMeta, maxBytes: number) =>
  ({
    openLinks: {},
    downloadFile: {},
    serverTools: { listChanged: true },
    serverResources: { listChanged: true },
    logging: {},
    sandbox: { csp, permissions },
    updateModelContext: { text: {}, structuredContent: {} },
    viewState: { maxBytes },
    message: { text: {} },
  }) satisfies McpUiHostCapabilities;

export const device = () =>
  ({
    timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
    userAgent: "Casement",
    platform: "web",
    deviceCapabilities: { touch: navigator.maxTouchPoints > 0, hover: matchMedia("(hover:hover)").matches },
    safeAreaInsets: { top: 0, right: 0, bottom: 0, left: 0 },
  }) satisfies McpUiHostContext;

export function greeting(
  ui: McpUiResourceMeta,
  { Tool, Template }: Partial<Pick<Reply<"DescribeView">, "Tool" | "Template">>,
  context: McpUiHostContext,
  viewState?: string,
): McpUiInitializeResult {
  const tool = parseObject(Tool);
  const toolInfo = isTool(tool) ? ({ tool } as McpUiHostContext["toolInfo"]) : undefined;
  return {
    protocolVersion: PROTOCOL_VERSION,
    hostInfo: { name: "Casement", version },
    hostCapabilities: capabilities(ui, Template?.ViewStateBytes ?? 0),
    hostContext: { ...device(), ...context, toolInfo, viewState: parseObject(viewState) ?? null },
  };
}
