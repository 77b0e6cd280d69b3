import { css, html, nothing, type PropertyValues } from "lit";
import { property, query, state } from "lit/decorators.js";
import { keyed } from "lit/directives/keyed.js";
import { live } from "lit/directives/live.js";
import { repeat } from "lit/directives/repeat.js";
import { appOf, type CasementError, type Client, type ClientEvent, type Schema } from "../client/index.js";
import "../ui/approvals.js";
import type { Approvals } from "../ui/approvals.js";
import { define } from "../ui/element.js";
import { type CasementEventMap, raise } from "../ui/events.js";
import { PausableElement } from "../ui/pause.js";
import "../view/index.js";
import { prepare } from "../view/spare.js";
import type { Catalog } from "./catalog.js";
import "./composer.js";
import type { Composer } from "./composer.js";
import { Conversation } from "./conversation.js";
import { dialog, dialogStyles } from "./dialog.js";
import { defaultsOf } from "./fields.js";
import "./form.js";
import { HeadStart } from "./head-start.js";
import { CLOSE, ERASER, icon, SPINNER } from "./icons.js";
import "./launcher.js";
import { loadMarkdown } from "./markdown.js";
import "./messages.js";
import type { Messages } from "./messages.js";
import { errorNote, noModelNote } from "./notes.js";
import { rememberOpened } from "./recent.js";
import { type Strings, strings } from "./strings.js";
import { common } from "./styles.js";
import { welcome, welcomeStyles } from "./welcome.js";

type App = Schema<"ToolDescription">;

/** The open conversation: its title, its messages or the launcher, approvals and the composer. */
export class Pane extends PausableElement {
  @property({ attribute: false }) client!: Client;
  @property({ attribute: false }) catalog!: Catalog;
  @property({ attribute: false }) conversationId = "";
  @property({ attribute: false }) locale = "en";
  @property({ attribute: false }) theme?: string;
  @property({ attribute: false }) viewMaxHeight?: number;
  @property({ attribute: false }) focusAtStart = false;
  @property({ attribute: false }) onSettings!: () => void;

  /** The last is the open one. The others are hidden while their Views are told that they are closing. */
  @state() private conversations: Conversation[] = [];
  @state() private choosing?: App | "apps";
  @state() private problem?: CasementError | "no model";
  /** The Views that are fullscreen or floating. */
  @state() private lifted: string[] = [];

  @query("casement-approvals") private approvals?: Approvals;
  @query("casement-composer") private composer?: Composer;
  @query("casement-messages:last-of-type") private messages?: Messages;
  @query(".backstage > div") backstage!: HTMLElement;

  #announced = "";
  #launching = false;
  #headStart = new HeadStart(this);
  #stopListening?: () => void;

  get #current(): Conversation {
    return this.conversations.at(-1) as Conversation;
  }

  override connectedCallback(): void {
    super.connectedCallback();
    if (this.hasUpdated) this.#start();
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.#stopListening?.();
    this.#headStart.cancel();
    if (this.hasUpdated) this.composer?.insert(this.#current.close());
  }

  override focus(): void {
    this.composer?.focus();
  }

  protected override willUpdate(changed: PropertyValues): void {
    if (changed.has("client")) this.#start();
    else if (changed.has("conversationId") && this.conversationId !== this.#current.id) this.#open();
  }

  protected override firstUpdated(): void {
    // On a phone the focus would bring up the keyboard.
    if (this.focusAtStart && matchMedia("(hover: hover)").matches) this.focus();
  }

  #start(): void {
    this.#stopListening?.();
    this.#headStart.cancel();
    this.#stopListening = this.client.listen((event) => this.#onEvent(event));
    this.#open();
  }

  #open(): void {
    const previous = this.conversations.at(-1);
    if (previous) this.#retire(previous);
    if (this.conversationId) loadMarkdown();
    const conversation: Conversation = new Conversation(this.client, this.conversationId, {
      changed: (streaming) => conversation === this.#current && this.#onChange(streaming),
      failed: (error, unsent) => this.#fail(error, unsent),
      unreadable: (error) => error.isAuthFailure || this.#report(error),
      lost: () => this.#open(),
    });
    this.conversations = [...this.conversations, conversation];
    this.problem = undefined;
    this.#announced = "";
    this.lifted = [];
  }

  async #retire(conversation: Conversation): Promise<void> {
    const unsent = conversation.close();
    this.composer?.insert(unsent);
    await this.messages?.teardown();
    this.conversations = this.conversations.filter((other) => other !== conversation);
  }

  #onChange(streaming?: boolean): void {
    this.messages?.refresh(streaming);
    if (streaming) return;
    this.requestUpdate();
    const { id, title } = this.#current;
    if (!id || this.#announced === id + title) return;
    this.#announced = id + title;
    // A prompt can come before a new conversation has been drawn.
    if (this.approvals) this.approvals.conversationId = id;
    raise(this, "casement-conversation", { conversationId: id, title });
  }

  #onEvent(event: ClientEvent): void {
    const current = this.#current;
    if (event.Type === "conversation.changed" && event.Conversation.ConversationId === current.id) {
      current.title = event.Conversation.Title;
      this.#onChange();
    }
    if (event.Type === "plugin.changed" && event.Change !== "status") this.#headStart.forget(event.PluginId);
    if (event.Type !== "connection") return;
    if (event.State === "online" && current.loadError?.code === "Unreachable") current.load();
    this.requestUpdate();
  }

  #fail(error: CasementError, unsent = ""): void {
    this.problem = error;
    this.composer?.insert(unsent);
    this.#report(error);
  }

  #report({ code, message }: CasementError): void {
    raise(this, "casement-error", { code, message });
  }

  #send(text: string, threadId?: string): boolean {
    const { session } = this.catalog;
    this.problem = session && !session.Model ? "no model" : undefined;
    if (this.problem) return false;
    loadMarkdown();
    this.#prepareLikelyApp();
    this.#current.send({ text, threadId });
    this.messages?.toEnd();
    return true;
  }

  /** The model takes a while to choose a tool, which is time enough to get a frame ready for the latest app. */
  #prepareLikelyApp(): void {
    const recent = this.#current.transcript.pages.at(-1)?.entries.flatMap((entry) => entry.Messages);
    const likely = recent?.findLast(appOf)?.ToolCall ?? this.catalog.apps?.find((app) => app.ResourceUri);
    if (likely && !this.#headStart.isOn) prepare(this.client, likely.PluginId, likely.ToolName);
  }

  /** Raises a View's message again from here, so that the embedding page hears it before the chat acts on it. */
  #onViewMessage(event: CasementEventMap["casement-message"], from: Conversation): void {
    event.stopPropagation();
    // A View that is closing has no say in the conversation that replaced its own.
    if (from !== this.#current) return;
    event.preventDefault();
    const { text, threadId, gesture } = event.detail;
    if (!raise(this, "casement-message", event.detail)) return;
    if (!gesture || !this.#send(text, threadId)) this.composer?.suggest(text);
  }

  #onDisplayMode({ detail }: CasementEventMap["casement-display-mode"]): void {
    const others = this.lifted.filter((threadId) => threadId !== detail.threadId);
    this.lifted = detail.mode === "inline" ? others : [...others, detail.threadId];
  }

  #choose(choosing?: App | "apps"): void {
    this.choosing = choosing;
  }

  async #run(app: App, json: string): Promise<void> {
    this.problem = undefined;
    const run = this.#current.run(app, json);
    this.#headStart.open(app, run);
    await run.started;
    rememberOpened(app);
    this.#closeDialog();
    if (this.#current.transcript.first !== this.#current.transcript.last) this.messages?.toEnd();
  }

  /** Closing it, and not only removing it, gives the focus back to where it was. */
  #closeDialog(): void {
    this.renderRoot.querySelector("dialog")?.close();
  }

  async #launch(app: App, withForm: boolean): Promise<void> {
    if (withForm) {
      this.#headStart.expect(app);
      return this.#choose(app);
    }
    if (this.#launching) return;
    this.#launching = true;
    this.#closeDialog();
    await this.#run(app, app.Entrypoints.length ? "{}" : defaultsOf(app.InputSchema)).catch((error) =>
      this.#fail(error),
    );
    this.#launching = false;
  }

  #launcher(t: Strings) {
    return html`<casement-launcher .client=${this.client} .apps=${this.catalog.apps} .unconnected=${this.catalog.unconnected} .t=${t}
      .onLikely=${(app: App) => this.#headStart.expect(app)} .onLaunch=${(app: App, withForm: boolean) => this.#launch(app, withForm)}></casement-launcher>`;
  }

  #dialog(choosing: App | "apps", t: Strings) {
    if (choosing === "apps") return dialog(t.apps, this.#launcher(t), t, () => this.#choose());
    const form = html`<casement-form autofocus .schema=${choosing.InputSchema} .description=${choosing.Description.slice(0, 600)}
      .action=${t.open} .t=${t} .onSubmit=${(json: string) => this.#run(choosing, json)}></casement-form>`;
    return dialog(choosing.Title, keyed(choosing, form), t, () => this.#choose());
  }

  #status(t: Strings) {
    const { problem, catalog, client } = this;
    if (catalog.error && !catalog.session) return errorNote(catalog.error.message);
    if (client.state === "offline") {
      return html`<div class="note spin" role="status">${icon(SPINNER)}<div>${t.reconnecting}</div></div>`;
    }
    if (problem === "no model") return this.#current.isEmpty ? errorNote(t.noModel) : noModelNote(t);
    const dismiss = () => {
      this.problem = undefined;
    };
    const button = html`<button class="icon-button" title=${t.close} @click=${dismiss}>${icon(CLOSE)}</button>`;
    return problem ? errorNote(problem.message, button) : nothing;
  }

  protected override render() {
    const t = strings(this.locale);
    const current = this.#current;
    const canReset = this.catalog.session?.Model && current.transcript.last && !current.answering;
    const lists = repeat(
      this.conversations,
      (conversation) => conversation,
      (conversation) => html`<casement-messages ?hidden=${conversation !== current || current.isEmpty}
        .conversation=${conversation} .locale=${this.locale} .theme=${this.theme} .viewMaxHeight=${this.viewMaxHeight}
        @casement-message=${(event: CasementEventMap["casement-message"]) => this.#onViewMessage(event, conversation)}
        @casement-display-mode=${this.#onDisplayMode}></casement-messages>`,
    );
    return html`
      <div class="bar">
        <slot name="start"></slot>
        <h1 class="ellipsis">${current.title || (current.isEmpty ? t.newChat : t.conversations)}</h1>
        <button class="icon-button" title=${t.reset} ?hidden=${!canReset} @click=${() => current.reset()}>${icon(ERASER)}</button>
        <slot name="end"></slot>
      </div>
      <div class="backstage" inert><div></div></div>
      ${lists}
      ${current.isEmpty ? welcome(this.catalog, this.#launcher(t), t, this.onSettings) : nothing}
      <div class="dock">
        ${this.#status(t)}
        <casement-approvals .client=${this.client} .conversationId=${live(current.id)} .locale=${this.locale}
          .floating=${this.lifted.length > 0}></casement-approvals>
        <casement-composer .t=${t} .running=${current.transcript.running.length > 0} .onSend=${(text: string) => this.#send(text)}
          .onStop=${() => current.stop()} .onApps=${() => this.#choose("apps")}></casement-composer>
      </div>
      ${this.choosing ? this.#dialog(this.choosing, t) : nothing}`;
  }

  static override styles = [
    common,
    dialogStyles,
    welcomeStyles,
    css`
      :host { display: flex; flex-direction: column; }
      .bar { display: flex; flex: none; align-items: center; height: 52px; padding: 0 10px; }
      h1 { flex: 1; padding: 0 10px; font-weight: 500; }
      casement-messages, .welcome { flex: 1; }
      /* As wide as the messages, so that a View that starts here is told its true width. */
      .backstage { flex: none; height: 0; overflow: hidden; scrollbar-gutter: var(--scrollbar); }
      /* Browsers throttle a frame that is clipped away, but not one that is transparent. */
      .backstage:has([data-awake]) { height: 100px; margin-bottom: -100px; opacity: 0; }
      .backstage > div { max-width: var(--column); margin: 0 auto; padding: 0 var(--gutter); }
      .dock { flex: none; width: 100%; max-width: var(--column); margin: 0 auto; padding: 0 var(--gutter) var(--gutter); }
      .dock > .note { margin: 8px 0; }
    `,
  ];
}

define("casement-pane", Pane);
