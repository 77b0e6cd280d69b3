/** What the page, the proxy and the prelude say to each other. A View's own messages cross the port as JSON text. */

export const PROXY_READY = "ui/notifications/sandbox-proxy-ready";
export const RESOURCE_READY = "ui/notifications/sandbox-resource-ready";
/** The prelude's notifications. A View can forge them, so they only ever inform. */
export const REPORT = "casement/report";
/** A document that holds a View says that it is ready, and its proxy tells it when to run the View. */
export const HELD = "casement/held";
export const RELEASE = "casement/release";

export type ToProxy =
  string | { method: typeof RESOURCE_READY | "hold"; url: string; allow: string } | { method: "theme"; theme: string };

export type ProxySignal =
  /** The View's document has loaded. */
  | "loaded"
  /** The frame holds something other than the View: an error page, or where the View tried to go. */
  | "lost"
  | "malformed"
  | "throttled"
  | "flooded";

/** `gesture` is the browser's word that the person has just clicked or typed in this View. */
export type FromProxy = { text: string; gesture: boolean } | { signal: ProxySignal };

export type Report =
  | { kind: "started" | "rewritten" | "used" | "escape" }
  | { kind: "link"; url: string }
  | { kind: "error"; message: string }
  | { kind: "blocked"; directive: string; url: string };

/** An opaque origin is the result of leaving out `allow-same-origin`. Without `allow-forms`, `submit` never fires. */
export const sandboxFlags = (named: boolean) => `allow-scripts allow-forms${named ? " allow-same-origin" : ""}`;
