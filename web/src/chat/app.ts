import { html, nothing, type PropertyValues } from "lit";
import { property, query, state } from "lit/decorators.js";
import type { CasementError, Client, ClientEvent } from "../client/index.js";
import { define, StyledElement } from "../ui/element.js";
import { raise } from "../ui/events.js";
import { appStyles } from "./app-styles.js";
import { Catalog } from "./catalog.js";
import "./conversation-list.js";
import { dialog } from "./dialog.js";
import { APP, icon, PLUS, SIDEBAR, SLIDERS } from "./icons.js";
import "./pane.js";
import type { Pane } from "./pane.js";
import "./settings.js";
import { type Strings, strings } from "./strings.js";

/** Below this width, in pixels, the sidebar is a drawer. */
const NARROW = 760;

/** The chat's frame: the sidebar, the title bar, settings and the signed-out state, around the open conversation. */
class ChatApp extends StyledElement {
  @property({ attribute: false }) client?: Client;
  @property({ attribute: false }) conversationId = "";
  @property({ attribute: false }) locale = "en";
  @property({ attribute: false }) theme?: string;
  @property({ attribute: false }) noSidebar = false;
  @property({ attribute: false }) viewMaxHeight?: number;
  /** Whether the composer takes the focus at the start. */
  @property({ attribute: false }) focusAtStart = false;

  @state() private narrow = false;
  @state() private sidebarToggled = false;
  @state() private settingsOpen = false;
  @query("casement-pane") private pane?: Pane;

  #catalog?: Catalog;
  #reported?: string;
  #stopListening?: () => void;
  #resizes = new ResizeObserver(() => this.#measure());

  override connectedCallback(): void {
    super.connectedCallback();
    this.#resizes.observe(this);
    this.requestUpdate();
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.#resizes.disconnect();
    this.#stop();
  }

  protected override willUpdate(changed: PropertyValues): void {
    if (changed.has("client")) this.#stop();
    if (this.#catalog || !this.client || !this.isConnected) return;
    this.#stopListening = this.client.listen((event) => this.#onEvent(event));
    this.#catalog = new Catalog(this.client, () => {
      this.requestUpdate();
      this.pane?.requestUpdate();
      this.#report(this.#catalog?.error);
    });
  }

  #stop(): void {
    this.#stopListening?.();
    this.#catalog?.close();
    this.#catalog = undefined;
    this.#reported = undefined;
    this.settingsOpen = false;
  }

  #measure(): void {
    const narrow = this.clientWidth < NARROW;
    if (narrow !== this.narrow) this.sidebarToggled = false;
    this.narrow = narrow;
  }

  #onEvent(event: ClientEvent): void {
    if (event.Type === "conversation.deleted" && event.ConversationId === this.conversationId) this.#open("");
    if (event.Type !== "connection") return;
    this.requestUpdate();
    if (event.State === "unauthorized") this.#report(this.client?.failure);
  }

  /** One fault fails many calls, and the page hears of it once. */
  #report(error?: CasementError): void {
    if (error && error.code !== this.#reported)
      raise(this, "casement-error", { code: error.code, message: error.message });
    this.#reported = error?.code;
  }

  get #sidebarOpen(): boolean {
    return !this.noSidebar && this.narrow === this.sidebarToggled;
  }

  async #toggleSidebar(): Promise<void> {
    this.sidebarToggled = !this.sidebarToggled;
    await this.updateComplete;
    this.renderRoot.querySelector<HTMLElement>(this.#sidebarOpen ? "nav .toggle" : "casement-pane .toggle")?.focus();
  }

  #open(conversationId: string): void {
    if (this.narrow) this.sidebarToggled = false;
    if (conversationId !== this.conversationId) raise(this, "casement-conversation", { conversationId, title: "" });
  }

  async #newChat(): Promise<void> {
    this.#open("");
    await this.updateComplete;
    this.pane?.focus();
  }

  #showSettings(open: boolean): void {
    this.settingsOpen = open;
    if (open) this.#catalog?.refresh();
  }

  #toggle(t: Strings) {
    return html`<button class="icon-button toggle" title=${t.toggleSidebar} aria-expanded=${this.#sidebarOpen}
      @click=${this.#toggleSidebar}>${icon(SIDEBAR)}</button>`;
  }

  #sidebar(client: Client, catalog: Catalog, t: Strings) {
    const troubled = catalog.plugins.some(({ Health }) => Health.State === "failed");
    const onKey = (event: KeyboardEvent) => event.key === "Escape" && this.narrow && this.#toggleSidebar();
    return html`
      <div class="side" role=${this.narrow ? "dialog" : nothing} aria-label=${this.narrow ? t.conversations : nothing}
        ?hidden=${!this.#sidebarOpen} @keydown=${onKey}><nav aria-label=${t.conversations}>
        <div class="bar"><span class="brand">${icon(APP)}<span>Casement</span></span>${this.#toggle(t)}</div>
        <button class="item" @click=${this.#newChat}>${icon(PLUS)}${t.newChat}</button>
        <casement-conversation-list .client=${client} .currentId=${this.conversationId} .t=${t}
          .onOpen=${(id: string) => this.#open(id)}></casement-conversation-list>
        <button class="item" aria-haspopup="dialog" @click=${() => this.#showSettings(true)}>
          ${icon(SLIDERS)}${t.settings}<span class="trouble" ?hidden=${!troubled}></span>
        </button>
      </nav></div>
      <div class="scrim" ?hidden=${!(this.narrow && this.#sidebarOpen)} @click=${this.#toggleSidebar}></div>`;
  }

  #main(client: Client, catalog: Catalog, t: Strings) {
    const closed = !this.#sidebarOpen;
    const button = (label: string, path: string, click: () => void) =>
      html`<button class="icon-button" title=${label} @click=${click}>${icon(path)}</button>`;
    return html`
      <casement-pane role="main" ?inert=${this.narrow && !closed} .client=${client} .catalog=${catalog}
        .conversationId=${this.conversationId} .locale=${this.locale} .theme=${this.theme}
        .viewMaxHeight=${this.viewMaxHeight} .focusAtStart=${this.focusAtStart} .onSettings=${() => this.#showSettings(true)}>
        <span slot="start">${closed && !this.noSidebar ? this.#toggle(t) : nothing}</span>
        <span slot="end">
          ${closed ? button(t.newChat, PLUS, () => this.#newChat()) : nothing}
          ${this.noSidebar ? button(t.settings, SLIDERS, () => this.#showSettings(true)) : nothing}
        </span>
      </casement-pane>`;
  }

  #settings(client: Client, catalog: Catalog, t: Strings) {
    const body = html`<casement-settings .client=${client} .session=${catalog.session} .plugins=${catalog.plugins}
      .connections=${catalog.connections} .t=${t}>
      <slot name="settings"></slot>
    </casement-settings>`;
    return dialog(t.settings, body, t, () => this.#showSettings(false));
  }

  protected override render() {
    const t = strings(this.locale);
    const { client } = this;
    const catalog = this.#catalog;
    const signedOut = !client || client.state === "unauthorized";
    // While signed out the chat is only hidden, so that a draft outlives an expired token.
    return html`
      <div class="layout ${this.narrow ? "narrow" : ""}" lang=${this.locale} ?hidden=${signedOut}>
        ${client && catalog && !this.noSidebar ? this.#sidebar(client, catalog, t) : nothing}
        ${client && catalog ? this.#main(client, catalog, t) : nothing}
        ${client && catalog && this.settingsOpen && !signedOut ? this.#settings(client, catalog, t) : nothing}
      </div>
      ${
        signedOut
          ? html`<main class="signed-out" lang=${this.locale}>
              <span class="brand">${icon(APP)}</span>
              <h1>${t.signedOut}</h1>
              <p class="muted">${t.signInAgain}</p>
              <slot name="signed-out"></slot>
            </main>`
          : nothing
      }`;
  }

  static override styles = appStyles;
}

define("casement-chat-app", ChatApp);
