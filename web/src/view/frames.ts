import type { Client, Schema } from "../client/index.js";
import { PROXY_READY, sandboxFlags, type ToProxy } from "../sandbox/wire.js";

type Template = Schema<"ViewTemplate">;
type Way = Schema<"ViewFrames">;

/** How long a way gets while there is another to try. Only a network that drops packets takes it all. */
const PATIENCE_MS = 4000;
/** A frame's `load` can overtake a message that it posted earlier. */
const LOAD_GRACE_MS = 700;

const MAX_BYPASSING = 500;

export interface ProxyFrame {
  element: HTMLIFrameElement;
  /** Undefined if the proxy could not be reached. */
  port: Promise<MessagePort | undefined>;
}

interface Spare extends ProxyFrame {
  key: string;
  holder: HTMLElement;
  /** The last `prepare` that it served. */
  tool: { pluginId: string; toolName: string; template: Template; way: Way };
  /** The View that it has been told to load, if any. */
  viewUrl?: string;
}

const unreachable = new Set<string>();
export let spare: Spare | undefined;

const originOf = (way: Way) => new URL(way.ProxyUrl).origin;
const keyOf = (way: Way, template: Template) => `${way.ProxyUrl} ${template.Allow}`;

/** The ways to load a View that have not been found unreachable, the best first. */
export const waysOf = ({ Frames }: Template) =>
  Frames.filter((way) => way === Frames.at(-1) || !unreachable.has(originOf(way)));

export const rememberUnreachable = (way: Way) => unreachable.add(originOf(way));

const patienceFor = (way: Way, template: Template) =>
  way === template.Frames.at(-1) ? template.HandshakeMs : PATIENCE_MS;

function create(parent: Element | ShadowRoot, way: Way, template: Template): ProxyFrame {
  const named = way.Mode === "named";
  const element = parent.ownerDocument.createElement("iframe");
  const listening = new AbortController();
  const { signal } = listening;
  const port = new Promise<MessagePort | undefined>((resolve) => {
    const onMessage = ({ source, origin, data, ports }: MessageEvent) => {
      const ours = source && source === element.contentWindow && origin === (named ? originOf(way) : "null");
      if (ours && data?.method === PROXY_READY) resolve(ports[0]);
    };
    parent.ownerDocument.defaultView?.addEventListener("message", onMessage, { signal });
    // An error page loads too, but says nothing.
    element.addEventListener("load", () => setTimeout(resolve, LOAD_GRACE_MS), { signal });
    setTimeout(resolve, patienceFor(way, template));
  }).finally(() => listening.abort());
  element.setAttribute("sandbox", sandboxFlags(named));
  parent.append(Object.assign(element, { allow: template.Allow, referrerPolicy: "no-referrer", src: way.ProxyUrl }));
  return { element, port };
}

type Movable = Element & { moveBefore?(node: Node, child: null): void };

/** Puts a proxy frame into `parent`: the spare if it fits, and otherwise a new one. */
export function openProxy(parent: Movable, way: Way, template: Template): ProxyFrame {
  const frame = spare;
  const fits =
    frame?.key === keyOf(way, template) && frame.holder.isConnected && (frame.viewUrl ?? way.ViewUrl) === way.ViewUrl;
  // Any other way of moving a frame reloads it.
  if (!fits || !parent.moveBefore || frame.holder.ownerDocument !== parent.ownerDocument) {
    return create(parent, way, template);
  }
  spare = undefined;
  parent.moveBefore(frame.element, null);
  frame.holder.remove();
  return frame;
}

/** A View can post straight to the page, past its proxy's meter. Such messages are never read, but each one takes time. */
export function onBypassFlood(frame: HTMLIFrameElement, stop: () => void): () => void {
  const page = frame.ownerDocument.defaultView;
  let count = 0;
  let since = 0;
  const onMessage = ({ source, timeStamp }: MessageEvent) => {
    let sender = source as Window | null;
    while (sender && sender !== frame.contentWindow) sender = sender.parent === sender ? null : sender.parent;
    if (timeStamp - since > 5000) [count, since] = [0, timeStamp];
    if (sender && ++count > MAX_BYPASSING) stop();
  };
  page?.addEventListener("message", onMessage);
  return () => page?.removeEventListener("message", onMessage);
}

let latest: unknown;

/**
 * Gets frames ready for the View that a tool would open, so that it paints sooner. Neither the tool nor the app's code
 * runs. There is one spare, for the tool named last.
 */
export async function prepare(client: Client, pluginId: string, toolName: string): Promise<void> {
  const reading = client.call("PrepareView", { PluginId: pluginId, ToolName: toolName });
  latest = reading;
  // Whatever is wrong is reported when the View is opened.
  const template = await reading.catch(() => undefined);
  const way = template && waysOf(template)[0];
  if (latest !== reading || way?.Mode !== "named" || !template) return;
  const key = keyOf(way, template);
  const tool = { pluginId, toolName, template, way };
  if (spare?.key === key && spare.holder.isConnected) {
    spare.tool = tool;
    return;
  }
  spare?.holder.remove();
  const holder = document.createElement("div");
  holder.style.cssText = "position:fixed;top:0;left:0;width:0;height:0;overflow:hidden";
  holder.inert = true;
  document.body.append(holder);
  // Frames in a shadow root are not listed in `top.frames`, where a View could find them.
  spare = { ...create(holder.attachShadow({ mode: "open" }), way, template), key, holder, tool };
  const port = await spare.port;
  if (spare?.holder === holder && !spare.viewUrl)
    port?.postMessage({ method: "warm", allow: template.Allow } satisfies ToProxy);
}
