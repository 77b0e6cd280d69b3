import { css, html, nothing, type PropertyValues } from "lit";
import { property, query, state } from "lit/decorators.js";
import { appStyles } from "../chat/app-styles.js";
import { dialog } from "../chat/dialog.js";
import { Client } from "../client/index.js";
import { CasementElement, define } from "../ui/element.js";
import { tokens } from "../ui/styles.js";
import "./audit.js";
import { APP, CHAT, icon, LAYERS, LIST, PLUG, SHIELD, SLIDERS } from "./icons.js";
import "./plugins.js";
import "./queue.js";
import { Remote } from "./remote.js";
import "./review.js";
import { link, type Route, routeIn } from "./route.js";
import "./templates.js";
import { type Text, text } from "./text.js";
import { isHeld } from "./versions.js";

const PAGES = { plugins: PLUG, templates: LAYERS, approvals: SHIELD, audit: LIST };
type Page = keyof typeof PAGES;

const QUEUE_POLL_MS = 2000;

/** The console's frame: who may see what, the navigation and its counts, and the open page. */
class ConsoleApp extends CasementElement {
  /** The address's query. */
  @property({ attribute: false }) search = "";

  @state() private settingsOpen = false;
  @query("main") private main?: HTMLElement;

  #session = new Remote(this, "DescribeSession", () => (this.#signedIn ? {} : undefined));
  #approvals = new Remote(
    this,
    "DescribeApprovalList",
    () => this.#ifShown("approvals", { OmitArguments: true }),
    QUEUE_POLL_MS,
  );
  // Listing reads every template from its server, so it is done on arrival and not on a timer.
  #templates = new Remote(this, "DescribeTemplateList", () => this.#ifShown("templates", {}));

  get #signedIn(): boolean {
    return !!this.client && this.client.state !== "unauthorized";
  }

  get #pages(): Page[] {
    const session = this.#session.reply;
    if (session?.Admin) return Object.keys(PAGES) as Page[];
    return session?.Approver ? ["approvals"] : [];
  }

  get #page(): Page | undefined {
    return this.#pages.find((page) => page === routeIn(this.search).page) ?? this.#pages[0];
  }

  #ifShown<Request>(page: Page, request: Request) {
    return this.#signedIn && this.#pages.includes(page) ? request : undefined;
  }

  protected override willUpdate(): void {
    this.client ??= this.token ? new Client("", this.token) : undefined;
  }

  protected override updated(changed: PropertyValues): void {
    const t = text(this.locale);
    const waiting = this.#approvals.reply?.ApprovalList.length;
    document.title = `${waiting ? `(${waiting}) ` : ""}${this.#page ? t.pages[this.#page] : t.consoleName} · Casement`;
    if (changed.get("search") === undefined) return;
    const [before, now] = [routeIn(changed.get("search")), routeIn(this.search)];
    if (before.page === now.page && before.version === now.version) return;
    if (now.page === "templates" && !now.version) this.#templates.refresh();
    this.main?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  #navigation(open: Page, t: Text) {
    const counts: Partial<Record<Page, number>> = {
      templates: this.#templates.reply?.TemplateList.filter(isHeld).length,
      approvals: this.#approvals.reply?.ApprovalList.length,
    };
    const item = (page: Page) => {
      const count = counts[page] ? html`<span class="count">${counts[page]}</span>` : nothing;
      return link({ page }, html`${icon(PAGES[page])}${t.pages[page]} ${count}`, {
        look: "item",
        current: page === open,
      });
    };
    return html`<nav aria-label=${t.consoleName}>
      <div class="bar"><span class="brand">${icon(APP)}Casement <span class="muted">${t.consoleName}</span></span></div>
      <div class="pages">${this.#pages.map(item)}</div>
      <a class="item aside" href="/" title=${t.chat}>${icon(CHAT)}<span>${t.chat}</span></a>
      <button class="item aside" title=${t.settings} aria-haspopup="dialog" @click=${() => this.#showSettings(true)}>
        ${icon(SLIDERS)}<span>${t.settings}</span>
      </button>
    </nav>`;
  }

  #content(page: Page, route: Route) {
    const { client, locale } = this;
    const [approvals, templates] = [this.#approvals, this.#templates];
    switch (page) {
      case "plugins":
        return html`<casement-plugins .client=${client} .locale=${locale}></casement-plugins>`;
      case "approvals":
        return html`<casement-queue .client=${client} .locale=${locale} .list=${approvals}></casement-queue>`;
      case "audit":
        return html`<casement-audit .client=${client} .locale=${locale} .search=${this.search}></casement-audit>`;
      case "templates":
        return route.version
          ? html`<casement-review .client=${client} .locale=${locale} .list=${templates} .hash=${route.version} .baseHash=${route.base ?? ""}></casement-review>`
          : html`<casement-templates .locale=${locale} .list=${templates}></casement-templates>`;
    }
  }

  #showSettings(open: boolean): void {
    this.settingsOpen = open;
  }

  #settings(t: Text) {
    const body = html`<p class="account">${t.account}<span class="muted ellipsis">${this.#session.reply?.UserId}</span></p>
      <slot name="settings"></slot>`;
    return dialog(t.settings, body, t, () => this.#showSettings(false));
  }

  #turnAway(title: string, why: string, t: Text) {
    return html`<span class="brand">${icon(APP)}</span>
      <h1>${title}</h1>
      <p class="muted">${why}</p>
      <slot name="signed-out"></slot>
      <p class="small"><a href="/">${t.toChat}</a></p>`;
  }

  protected override render() {
    const t = text(this.locale);
    const page = this.#page;
    if (!this.#signedIn)
      return html`<main class="signed-out">${this.#turnAway(t.signedOut, t.signInAsAdmin, t)}</main>`;
    if (!page) {
      const refusal = this.#session.show(t, ({ UserId }) => this.#turnAway(t.adminsOnly, t.notAdmin(UserId), t));
      return html`<main class="signed-out">${refusal}</main>`;
    }
    return html`<div class="console">
      ${this.#navigation(page, t)}
      <main tabindex="-1">${this.#content(page, routeIn(this.search))}</main>
      ${this.settingsOpen ? this.#settings(t) : nothing}
    </div>`;
  }

  static override styles = [
    appStyles,
    tokens,
    css`
      :host { min-height: 100dvh; background: var(--bg); }
      .signed-out { min-height: 100dvh; overflow-wrap: anywhere; }
      .console { display: flex; }
      .console > main { flex: 1; min-width: 0; padding: 28px 32px 48px; outline: none; }
      .console > main > * { max-width: 1120px; margin: 0 auto; }
      nav { position: sticky; top: 0; width: 224px; height: 100dvh; }
      .brand .muted { font-weight: 400; }
      .pages { flex: 1; }
      .item { color: inherit; text-decoration: none; white-space: nowrap; }
      .item[aria-current] { background: var(--hover); font-weight: 500; }
      .count { min-width: 20px; margin-left: auto; padding: 0 6px; border-radius: 10px; background: var(--accent); color: var(--on-accent); font-size: 12px; font-weight: 600; line-height: 20px; text-align: center; }
      .account { display: flex; align-items: center; justify-content: space-between; gap: 16px; min-height: 42px; white-space: nowrap; }
      @media (width < 900px) {
        .console { display: block; }
        .console > main { padding: 20px 12px 32px; }
        nav { position: static; flex-flow: row wrap; align-items: center; width: auto; height: auto; padding: 0 6px 8px; }
        .bar { flex: 1; padding-left: 10px; }
        .pages { display: flex; flex: 1 0 100%; order: 1; overflow-x: auto; }
        .item { margin: 0; }
        .pages .item { flex: auto; justify-content: center; gap: 5px; padding: 0 6px; outline-offset: -2px; }
        .pages .icon, .aside span { display: none; }
        .count { margin: 0; }
      }
    `,
  ];
}

define("casement-console", ConsoleApp);
