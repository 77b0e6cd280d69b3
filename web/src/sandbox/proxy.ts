/**
 * The frame between the page and a View. Its CSP decides where the View's frame may navigate, and its process, not the
 * page's, takes the weight of whatever the View posts.
 */
import { type FromProxy, HELD, PROXY_READY, type ProxySignal, RELEASE, sandboxFlags, type ToProxy } from "./wire.js";

/** The allowance is counted in messages; a long one counts as several. */
const BURST = 2000;
const PER_MS = 0.3;
const CHARACTERS_PER_MESSAGE = 16_384;
const MAX_CHARACTERS = 32 * 1024 * 1024;
/** A View that goes this far past its allowance is stopped. */
const FLOOD = -5000;
/** A frame's `load` can overtake a message that it posted earlier. */
const LOAD_GRACE_MS = 1000;

const root = document.documentElement;
const viewOrigin = root.dataset.viewOrigin ?? "null";
const named = viewOrigin !== "null";
const { port1: page, port2 } = new MessageChannel();

let frame: HTMLIFrameElement | undefined;
let opened: string | undefined;
/** The View that the frame was asked to hold. `holding` tells its document from an error page. */
let held: { url: string; holding: Promise<boolean>; loaded?: boolean } | undefined;
let onHeld: (() => void) | undefined;
let heard = false;
let lostTimer: number | undefined;
let allowance = BURST;
let countedAt = 0;
let warnedAt = -Infinity;

const tell = (message: FromProxy) => page.postMessage(message);
const signal = (name: ProxySignal) => tell({ signal: name });
const toView = (message: unknown) => frame?.contentWindow?.postMessage(message, named ? viewOrigin : "*");

function createFrame(url: string, allow: string, onload: () => void) {
  frame?.remove();
  frame = document.createElement("iframe");
  frame.setAttribute("sandbox", sandboxFlags(named));
  frame.style.cssText = "position:fixed;inset:0;width:100%;height:100%;border:0";
  document.body.append(Object.assign(frame, { allow, onload, title: "App", referrerPolicy: "no-referrer", src: url }));
}

/** The prelude speaks first in every View document, so a document that loads in silence is not the View. */
function loaded() {
  if (heard) signal("loaded");
  else lostTimer = window.setTimeout(signal, LOAD_GRACE_MS, "lost");
  heard = false;
}

function hold(url: string, allow: string) {
  const loading = new Promise<void>((resolve) => createFrame(`${url}?held`, allow, () => resolve()));
  const confirmed = new Promise<boolean>((resolve) => {
    onHeld = () => resolve(true);
    loading.then(() => setTimeout(resolve, LOAD_GRACE_MS, false));
  });
  const attempt = { url, holding: loading.then(() => confirmed), loaded: false };
  loading.then(() => Object.assign(attempt, { loaded: true }));
  held = attempt;
}

async function open(url: string, allow: string) {
  // A spare may have been given its View already.
  if (url === opened) return;
  opened = url;
  const holdsIt = url === held?.url && (await held.holding);
  if (!frame || !held?.loaded) return createFrame(url, allow, loaded);
  frame.onload = loaded;
  if (holdsIt) toView(RELEASE);
  // Setting `src` would add an entry to the page's history.
  else frame.contentWindow?.location.replace(url);
}

function warn(name: ProxySignal) {
  if (countedAt - warnedAt < 1000) return;
  warnedAt = countedAt;
  signal(name);
}

function refuse(data: { id?: unknown; method?: unknown } | null, code: number, message: string) {
  if (data?.method && /^(string|number)$/.test(typeof data.id))
    toView({ jsonrpc: "2.0", id: data.id, error: { code, message } });
}

function relay(event: MessageEvent) {
  const now = performance.now();
  allowance = Math.min(BURST, allowance + (now - countedAt) * PER_MS) - 1;
  countedAt = now;
  if (allowance < FLOOD) {
    frame?.remove();
    return signal("flooded");
  }
  if (allowance < 0) {
    refuse(event.data, -32000, "The app is sending messages too quickly. Slow down and try again.");
    return warn("throttled");
  }
  let text: string | undefined;
  try {
    text = JSON.stringify(event.data);
  } catch {
    // It holds a cycle or a BigInt.
  }
  allowance -= (text?.length ?? 0) / CHARACTERS_PER_MESSAGE;
  if (text && text.length <= MAX_CHARACTERS) return tell({ text, gesture: navigator.userActivation.isActive });
  refuse(event.data, -32600, "A message must be JSON of at most 32 MiB.");
  warn("malformed");
}

addEventListener("message", (event) => {
  if (!event.source || event.source !== frame?.contentWindow || event.origin !== viewOrigin) return;
  if (onHeld && event.data === HELD) {
    onHeld();
    onHeld = undefined;
    return;
  }
  relay(event);
  if (!["started", "rewritten"].includes(event.data?.params?.kind)) return;
  heard = true;
  if (lostTimer) {
    clearTimeout(lostTimer);
    lostTimer = undefined;
    loaded();
  }
});

page.onmessage = ({ data }: MessageEvent<ToProxy>) => {
  if (typeof data === "string") toView(JSON.parse(data));
  else if (data.method === "theme") root.style.colorScheme = data.theme;
  else if (data.method === "hold") hold(data.url, data.allow);
  else open(data.url, data.allow);
};

// Only the pages in this document's `frame-ancestors` can be the parent.
parent.postMessage({ jsonrpc: "2.0", method: PROXY_READY, params: {} }, "*", [port2]);
