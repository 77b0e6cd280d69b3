/**
 * Runs in a View before its own code. It reports what went wrong and smooths over what differs from a page of its own.
 * A View can undo all of it, so nothing here is a security control.
 */
import { blendIntoDarkPage } from "./blend.js";
import { shieldParentFromVue } from "./vue.js";
import { REPORT, type Report } from "./wire.js";

const MAX_PROBLEMS = 100;
const proxy = parent;
const problems = new Set<string>();

const report = (params: Report) => proxy.postMessage({ jsonrpc: "2.0", method: REPORT, params }, "*");

function reportOnce(problem: Report) {
  const key = JSON.stringify(problem);
  if (problems.size < MAX_PROBLEMS && !problems.has(key)) {
    problems.add(key);
    report(problem);
  }
}

const onViolation = ({ effectiveDirective, blockedURI }: SecurityPolicyViolationEvent) =>
  reportOnce({ kind: "blocked", directive: effectiveDirective, url: blockedURI.slice(0, 2000) });

function onError({ message, lineno }: ErrorEvent) {
  // Browsers raise this notice as an error, though the observer only runs a frame late.
  if (!message.startsWith("ResizeObserver loop")) reportOnce({ kind: "error", message: `${message} (line ${lineno})` });
}

const onRejection = ({ reason }: PromiseRejectionEvent) =>
  reportOnce({ kind: "error", message: `Unhandled rejection: ${reason?.message ?? reason}` });

const onUse = () => report({ kind: "used" });

function onKey(event: KeyboardEvent) {
  // The View's own handlers, which may want the key, run after this one.
  if (event.key === "Escape") setTimeout(() => event.defaultPrevented || report({ kind: "escape" }));
}

/** Following an ordinary link would be blocked and leave an error page, so the host is asked to open it. */
function onClick(event: MouseEvent) {
  const link = event.composedPath().find((node) => node instanceof HTMLAnchorElement);
  if (!link || event.defaultPrevented || !/^https?:$/.test(link.protocol) || link.host === location.host) return;
  event.preventDefault();
  report({ kind: "link", url: link.href });
}

function listen(kind: "started" | "rewritten") {
  addEventListener("securitypolicyviolation", onViolation, true);
  addEventListener("error", onError);
  addEventListener("unhandledrejection", onRejection);
  addEventListener("pointerdown", onUse, { capture: true, once: true });
  addEventListener("keydown", onUse, { capture: true, once: true });
  addEventListener("keydown", onKey);
  addEventListener("click", onClick);
  addEventListener("DOMContentLoaded", blendIntoDarkPage);
  report({ kind });
}

function memoryStorage(): Storage {
  const items: Record<string, string> = Object.create(null);
  const methods = {
    getItem: (key: string) => items[key] ?? null,
    setItem: (key: string, value: unknown) => void Reflect.set(items, key, String(value)),
    removeItem: (key: string) => void delete items[key],
    key: (index: number) => Object.keys(items)[index] ?? null,
    clear() {
      for (const key in items) delete items[key];
    },
    get length() {
      return Object.keys(items).length;
    },
  };
  return new Proxy(items, {
    get: (_, key) => Reflect.get(key in methods ? methods : items, key),
    set: (_, key, value) => Reflect.set(items, key, String(value)),
  }) as unknown as Storage;
}

// The browser is asked only when the View wants storage, because it waits for another process to answer.
for (const name of ["localStorage", "sessionStorage"] as const) {
  const real = Object.getOwnPropertyDescriptor(window, name)?.get;
  let inMemory: Storage | undefined;
  const get = () => {
    try {
      return real?.call(window);
    } catch {
      inMemory ??= memoryStorage();
      return inMemory;
    }
  };
  Object.defineProperty(window, name, { get, configurable: true });
}

// Until the person turns to this View, it neither takes the keyboard nor scrolls the conversation.
// `navigator.userActivation` alone would not do: Chromium extends it to every View of the same origin.
const attended = () => document.hasFocus() || (navigator.userActivation.isActive && !!document.querySelector(":hover"));
const { focus, scrollIntoView } = HTMLElement.prototype;
HTMLElement.prototype.focus = function (options) {
  if (attended()) focus.call(this, options);
};
const focusWindow = window.focus.bind(window);
window.focus = () => attended() && focusWindow();
Element.prototype.scrollIntoView = function (options) {
  const given = typeof options === "object" ? options : ({ block: options === false ? "end" : "start" } as const);
  const contained = { ...given, container: "nearest" };
  scrollIntoView.call(this, attended() ? options : contained);
};

shieldParentFromVue(proxy);
listen("started");
// `document.open()` replaces the root element and drops every listener.
new MutationObserver((changes) => {
  if (changes.some((change) => change.removedNodes.length)) listen("rewritten");
}).observe(document, { childList: true });
