import type { Schema } from "../client/index.js";
import { type FromProxy, PROXY_READY, sandboxFlags } from "../sandbox/wire.js";
import { device } from "./greeting.js";
import type { Session } from "./session.js";
import type { Spare } from "./spare.js";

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
  /** Passes on what the View said before it had a session. */
  handOver?(session: Session, receive: (message: FromProxy) => void): void;
}

const unreachable = new Set<string>();
/** A page has one spare frame at most. */
export const reserve: { spare?: Spare } = {};

const originOf = (way: Way) => new URL(way.ProxyUrl).origin;

/** The ways to load a View that have not been found unreachable, the best first. */
export const waysOf = ({ Frames }: Template) =>
  Frames.filter((way) => way === Frames.at(-1) || !unreachable.has(originOf(way)));

export const rememberUnreachable = (way: Way) => unreachable.add(originOf(way));

const patienceFor = (way: Way, template: Template) =>
  way === template.Frames.at(-1) ? template.HandshakeMs : PATIENCE_MS;

export function createProxy(parent: Element | ShadowRoot, way: Way, template: Template): ProxyFrame {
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
  // The first look at the time zone takes as long as a frame, and the View would be waiting for it.
  setTimeout(device);
  return { element, port };
}

type Movable = HTMLElement & { moveBefore(node: Node, child: null): void };

/** Gives a session a proxy frame: the spare if it fits, and otherwise a new one. */
export function openProxy(session: Session, way: Way, template: Template): ProxyFrame {
  const { spare } = reserve;
  const parent = session.view.frameBox;
  if (!spare?.fits(way, template, session)) return createProxy(parent, way, template);
  // Any other way of moving a frame reloads it.
  (parent as Movable).moveBefore(spare.element, null);
  spare.discard();
  return spare;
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
