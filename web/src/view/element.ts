import type { McpUiHostContext } from "@modelcontextprotocol/ext-apps";
import { html, nothing, type PropertyValues } from "lit";
import { property, state } from "lit/decorators.js";
import { appOf, isFinal, type Schema, textOf } from "../client/index.js";
import { CasementElement } from "../ui/element.js";
import { raise } from "../ui/events.js";
import { base, tokens } from "../ui/styles.js";
import { styleVariables } from "./context.js";
import { Display } from "./display.js";
import { header } from "./header.js";
import { Height, recallHeight, rememberHeight } from "./height.js";
import { arrived, departed, type Resident, reviewSoon, watch } from "./residency.js";
import { Session } from "./session.js";
import { styles } from "./styles.js";
import { text } from "./text.js";

/** `<casement-view>`: the View of one tool call. */
export class CasementView extends CasementElement implements Resident {
  static override styles = [tokens, base, styles];

  @property({ attribute: "thread-id" }) threadId = "";
  /** In pixels. A taller View scrolls inside. */
  @property({ attribute: "max-height", type: Number }) maxHeight = 600;
  /** The call was made just now, so the View starts at once and may open in the mode that it prefers. */
  @property({ type: Boolean }) live = false;
  /** The element around this one shows approvals, so this one does not. */
  @property({ type: Boolean }) hosted = false;
  /** The tool call, if the page has it. It gives a title and text before the View is read, or if it cannot be. */
  @property({ attribute: false }) message?: Schema<"Message">;

  @state() session?: Session;
  @state() asText = false;
  @state() tall = false;
  @state() inspecting = false;
  @state() private closed = false;

  readonly display = new Display(this);
  height!: Height;
  used = false;
  /** Whether this is the first showing of a call that was made just now. */
  fresh = false;

  /** What the View was started for. It starts again if that changes. */
  #source: unknown[] = [];
  #shown = false;
  #scheme = "";
  #leaving?: Promise<void>;
  #whileConnected: (() => void)[] = [];
  #whileMounted: (() => void)[] = [];

  get text() {
    return text(this.locale);
  }

  get language() {
    return this.locale;
  }

  get scheme() {
    return this.effectiveTheme;
  }

  get shell() {
    return this.#part("section");
  }

  get frameBox() {
    return this.#part(".frame");
  }

  /** Where questions to the person go. */
  get promptBox() {
    return this.#part(".prompt");
  }

  get residence(): Resident["residence"] {
    const { session } = this;
    if (this.closed || this.#leaving || session?.failure || !this.hasUpdated || !this.threadId || !this.api)
      return "idle";
    if (!session) return "absent";
    if (this.display.mode !== "inline" || this.matches(":focus-within")) return "pinned";
    return this.height.reported ? "resident" : "starting";
  }

  get #maxHeight() {
    return this.maxHeight > 0 ? this.maxHeight : 600;
  }

  #part(selector: string) {
    return this.renderRoot.querySelector(selector) as HTMLElement;
  }

  override connectedCallback(): void {
    super.connectedCallback();
    this.#whileConnected.push(watch(this));
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    for (const stop of this.#whileConnected.splice(0)) stop();
    this.#unmount();
  }

  /** Having this makes `moveBefore` leave the View running. */
  connectedMoveCallback(): void {}

  mount(): void {
    const client = this.api;
    if (!client) return;
    this.#unmount();
    this.closed = false;
    this.fresh = this.live && !this.#shown;
    this.#shown = true;
    this.#resetHeight();
    this.session = new Session(this, client, this.threadId);
    arrived(this);
    const resizing = new ResizeObserver(() => this.session?.bridge?.pushContext());
    resizing.observe(this.frameBox);
    const home = this.ownerDocument;
    const onKey = (event: KeyboardEvent) => event.key === "Escape" && this.escape();
    home.addEventListener("keydown", onKey);
    this.#whileMounted.push(
      () => resizing.disconnect(),
      () => home.removeEventListener("keydown", onKey),
    );
  }

  /** Tells the View that it is about to be removed, waits briefly for its answer, and removes its frame. */
  teardown(): Promise<void> {
    const { session } = this;
    this.#leaving ??= Promise.resolve(session?.bridge?.farewell()).then(() => {
      this.#leaving = undefined;
      if (this.session === session) this.#unmount();
      // It may have come near again meanwhile. A page that is removing it does so first.
      reviewSoon();
    });
    return this.#leaving;
  }

  /** The View asked to be closed. Its text takes its place. */
  async close(): Promise<void> {
    this.message = this.session?.message;
    await this.teardown();
    this.closed = true;
  }

  #unmount(): void {
    for (const stop of this.#whileMounted.splice(0)) stop();
    departed(this);
    this.session?.end();
    this.session = undefined;
    this.inspecting = false;
    if (this.hasUpdated) this.promptBox.replaceChildren();
    this.display.set("inline");
  }

  escape(): void {
    if (this.display.mode === "fullscreen") this.display.leave();
  }

  /** The session knows its template. */
  described(session: Session): void {
    const { ui, message, client, description } = session;
    this.display.declare(ui.availableDisplayModes);
    if (this.fresh) this.display.request(ui.preferredDisplayMode ?? this.display.available[0], false);
    if (this.hosted || !message || !description) return;
    const follow = (onEvent: (event: Schema<"Event">) => void) =>
      this.#whileMounted.push(client.follow(message.ConversationId, description.Seq, onEvent, () => {}));
    follow(async ({ Type }) => {
      if (!Type.endsWith(".requested") || customElements.get("casement-approvals")) return;
      await import("../ui/approvals.js");
      // Following again brings the pending approvals again, now that there is a prompt to hear of them.
      if (this.session === session) follow(() => {});
    });
  }

  failed(): void {
    this.display.set("inline");
    this.requestUpdate();
  }

  resized(height: number): void {
    if (this.display.mode === "inline" && !this.tall && !this.asText) this.height.report(height);
  }

  #resetHeight(): void {
    const { threadId } = this;
    this.height = new Height(
      recallHeight(threadId),
      () => this.#maxHeight,
      (height) => {
        if (threadId !== this.threadId) return;
        rememberHeight(threadId, height);
        raise(this, "casement-size", { threadId, height: this.#applyHeight() });
      },
    );
  }

  #applyHeight(): number {
    const height = Math.min(this.height.current, this.#maxHeight);
    this.frameBox.style.setProperty("--height", this.tall ? `max(${this.#maxHeight}px, 85vh)` : `${height}px`);
    return height;
  }

  /** The part of the View's host context that can change. */
  context(before: McpUiHostContext): McpUiHostContext {
    const { clientWidth: width, clientHeight: height } = this.frameBox;
    const { mode, available } = this.display;
    const theme = this.scheme;
    const dimensions = mode === "inline" && !this.tall ? { width, maxHeight: this.#maxHeight } : { width, height };
    return {
      theme,
      styles: theme === before.theme ? before.styles : { variables: styleVariables(this.#part("i")) },
      locale: this.locale,
      displayMode: mode,
      availableDisplayModes: available,
      // A hidden View keeps the size that it had.
      containerDimensions: width ? dimensions : before.containerDimensions,
    };
  }

  async inspect(): Promise<void> {
    await import("./inspector.js");
    this.inspecting = !this.inspecting;
  }

  protected override updated(changed: PropertyValues): void {
    super.updated(changed);
    const source = [this.api, this.threadId];
    if (source.some((part, index) => part !== this.#source[index])) {
      if (this.threadId !== this.#source[1]) this.#shown = this.closed = false;
      this.#source = source;
      this.#unmount();
      this.#resetHeight();
      if (this.live && !this.#shown && this.isConnected && this.residence === "absent") this.mount();
      else reviewSoon();
    }
    this.#applyHeight();
    if (this.#scheme !== this.scheme) {
      this.#scheme = this.frameBox.style.colorScheme = this.scheme;
      this.session?.post({ method: "theme", theme: this.scheme });
    }
    this.session?.bridge?.pushContext();
  }

  protected override render() {
    const { session, text, closed } = this;
    const call = session?.message ?? this.message;
    const failure = session?.failure && `${text.failed(session.stage)} ${session.failure}`;
    const gone = failure || (closed && text.closed);
    const unfinished = call && isFinal(call.Status) && call.Status !== "success";
    const cancelled = unfinished && session?.message && !appOf(call)?.ToolResult;
    return html`<div>
      <section data-mode="inline" data-border=${gone ? true : (session?.ui.prefersBorder ?? "")}>
        ${header(this, call)}
        <div class="prompt"></div>
        ${gone ? html`<p role="status"><span class="muted">${gone}</span><button class="button" @click=${this.mount}>${text.retry}</button></p>` : nothing}
        <div class="frame ${session?.loaded ? "" : "loading"}" ?hidden=${gone || this.asText}></div>
        ${
          call && (gone || this.asText || unfinished)
            ? html`<div class="text" tabindex="0">${textOf(call) || (cancelled ? text.stopped : text.noText)}</div>`
            : nothing
        }
        ${this.inspecting ? html`<casement-view-inspector .session=${session} .locale=${this.locale}></casement-view-inspector>` : nothing}
      </section>
      ${
        this.hosted || !session?.message
          ? nothing
          : html`<casement-approvals .client=${session.client} .conversationId=${session.message.ConversationId} .threadId=${this.threadId} .messageId=${session.message.MessageId} .locale=${this.locale} .floating=${this.display.mode !== "inline"}></casement-approvals>`
      }
      <i hidden></i>
    </div>`;
  }
}
