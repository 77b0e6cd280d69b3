import { html, nothing } from "lit";

/** What the console shows. It is the address's query, so any page or search can be bookmarked and sent on. */
export type Route = Record<string, string>;

export const routeIn = (search: string): Route => Object.fromEntries(new URLSearchParams(search));

const addressOf = (route: Route) => `?${new URLSearchParams(Object.entries(route).filter(([, value]) => value))}`;

export function go(route: Route): void {
  if (addressOf(route) !== location.search) history.pushState(null, "", addressOf(route));
  dispatchEvent(new PopStateEvent("popstate"));
}

export function link(route: Route, content: unknown, { look = "", current = false } = {}) {
  const follow = (event: MouseEvent) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(route);
  };
  return html`<a class=${look} href=${addressOf(route)} aria-current=${current ? "page" : nothing} @click=${follow}>${content}</a>`;
}
