/** Decides which Views have frames: those near the viewport, and a bounded number of others. */

const MAX_FAR = 6;
const MAX_STARTING = 3;
/** While Views leave more often than this, the person is scrolling past, and only one that lingers is started. */
const CALM_MS = 200;
const LINGER_MS = 1500;
const REVIEW_MS = 60;
const MARGIN = "50% 0px";

export interface Resident extends Element {
  /** `starting` lasts until it gives its height, which may push others away. `pinned` is in use. `idle` needs no frame, having failed or been closed. */
  readonly residence: "absent" | "starting" | "resident" | "pinned" | "idle";
  /** Whether the person has clicked or typed in it. */
  readonly used: boolean;
  mount(): void;
  teardown(): Promise<void>;
}

const observers = new WeakMap<Document, IntersectionObserver>();
/** When each View came near. */
const near = new Map<Resident, number>();
/** When each View was started, the one that was near longest ago first. */
const mounted = new Map<Resident, number>();
let timer: number | undefined;
let lastLeft = -Infinity;

function onIntersection(entries: IntersectionObserverEntry[]) {
  for (const { target, isIntersecting } of entries) {
    const view = target as Resident;
    const started = mounted.get(view);
    if (isIntersecting && view.isConnected) near.set(view, performance.now());
    else if (near.delete(view)) {
      lastLeft = performance.now();
      if (started !== undefined && mounted.delete(view)) mounted.set(view, started);
    }
  }
  review();
}

function distance(view: Element): number {
  const { top, bottom } = view.getBoundingClientRect();
  return Math.abs(top + bottom - innerHeight);
}

export function reviewSoon(): void {
  timer ??= setTimeout(review, REVIEW_MS);
}

function review(): void {
  clearTimeout(timer);
  timer = undefined;
  const now = performance.now();
  const waiting = [...near].filter(([view]) => view.residence === "absent");
  // A View that is slow to give its height does not hold up the others.
  const starting = [...mounted].filter(([view, since]) => view.residence === "starting" && now - since < 1000);
  const due = waiting.filter(([, since]) => now - lastLeft > CALM_MS || now - since > LINGER_MS).map(([view]) => view);
  const room = Math.max(0, MAX_STARTING - starting.length);
  for (const view of due.sort((a, b) => distance(a) - distance(b)).slice(0, room)) view.mount();
  if (waiting.length) reviewSoon();

  const far = [...mounted.keys()].filter((view) => !near.has(view) && !["idle", "pinned"].includes(view.residence));
  for (const view of far.sort((a, b) => +a.used - +b.used).slice(0, -MAX_FAR)) view.teardown();
}

export const arrived = (view: Resident) => mounted.set(view, performance.now());
export const departed = (view: Resident) => mounted.delete(view);

/** Watches a View until the returned function is called. */
export function watch(view: Resident): () => void {
  const home = view.ownerDocument;
  const { IntersectionObserver } = home.defaultView ?? window;
  // `scrollMargin` is `rootMargin` for a conversation that scrolls inside the page.
  const margins = { rootMargin: MARGIN, scrollMargin: MARGIN };
  const observer = observers.get(home) ?? new IntersectionObserver(onIntersection, margins);
  observers.set(home, observer);
  observer.observe(view);
  return () => {
    observer.unobserve(view);
    near.delete(view);
  };
}
