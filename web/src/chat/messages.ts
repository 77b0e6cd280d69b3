import { css, html, nothing } from "lit";
import { property, query } from "lit/decorators.js";
import { guard } from "lit/directives/guard.js";
import { repeat } from "lit/directives/repeat.js";
import { appOf, isFinal, type Schema, textOf } from "../client/index.js";
import { define } from "../ui/element.js";
import { PausableElement } from "../ui/pause.js";
import type { CasementView } from "../view/index.js";
import type { Conversation } from "./conversation.js";
import { copyButton } from "./copy.js";
import { DOWN, icon } from "./icons.js";
import { markdown, markdownStyles } from "./markdown.js";
import { errorNote } from "./notes.js";
import { EndFollower } from "./scroll.js";
import "./step.js";
import { type Strings, strings } from "./strings.js";
import { common } from "./styles.js";
import type { Entry, Page } from "./transcript.js";

/** How near the top, in pixels, older history starts to load. */
const LOAD_AHEAD = 900;
const CHARACTERS_PER_MS = 700;

/** The scrolling list of one conversation's messages. It is never reused for another. */
export class Messages extends PausableElement {
  @property({ attribute: false }) conversation!: Conversation;
  @property({ attribute: false }) locale = "en";
  @property({ attribute: false }) theme?: string;
  @property({ attribute: false }) viewMaxHeight?: number;

  @query(".scroller", true) private scroller!: HTMLElement;
  @query(".column", true) private column!: HTMLElement;

  #end?: EndFollower;
  #firstPage?: Page;
  #streamTimer?: number;
  #drawMs = 0;

  /** Laying out streamed text takes longer as it grows, so it is drawn less often, and the work grows only with its length. */
  refresh(streaming = false): void {
    if (!streaming) this.requestUpdate();
    else if (!this.#streamTimer) {
      const growing = this.conversation.transcript.running.at(-1)?.Messages.at(-1);
      const pause = Math.max(24, this.#drawMs * 5, growing ? textOf(growing).length / CHARACTERS_PER_MS : 0);
      this.#streamTimer = setTimeout(() => this.requestUpdate(), pause);
    }
  }

  toEnd(): void {
    this.#end?.toEnd();
  }

  async teardown(): Promise<void> {
    const views = this.renderRoot.querySelectorAll<CasementView>("casement-view");
    await Promise.all([...views].map((view) => view.teardown()));
  }

  protected override update(changed: Map<string, unknown>): void {
    clearTimeout(this.#streamTimer);
    this.#streamTimer = undefined;
    // Browsers do not hold the position when they are at the very top, and some never do.
    const [firstPage] = this.conversation.transcript.pages;
    const anchor = this.#firstPage && firstPage !== this.#firstPage ? this.column.querySelector(".page") : null;
    const top = anchor?.getBoundingClientRect().top ?? 0;
    this.#firstPage = firstPage;
    const start = performance.now();
    super.update(changed);
    this.#drawMs = performance.now() - start;
    if (anchor) queueMicrotask(() => this.scroller.scrollBy(0, anchor.getBoundingClientRect().top - top));
  }

  protected override updated(): void {
    this.#end ??= new EndFollower(
      this.scroller,
      this.column,
      () => this.#openedApp(),
      () => this.requestUpdate(),
    );
    // After the next paint, so that the newest messages show first.
    if (this.conversation.hasOlder) requestAnimationFrame(() => setTimeout(() => this.#loadOlderIfNear()));
  }

  /** The View at the very end, if the person has just opened it. They read it from its top. */
  #openedApp(): Element | null {
    const { transcript, outbox } = this.conversation;
    const call = transcript.last?.live && !outbox.length ? transcript.last.Messages[0] : undefined;
    const app = call?.ToolCall?.Origin === "user" && appOf(call);
    return app ? this.column.querySelector(`[thread-id="${CSS.escape(app.ThreadId)}"]`) : null;
  }

  #loadOlderIfNear(): void {
    const { conversation, scroller } = this;
    const near = scroller.clientHeight > 0 && scroller.scrollTop < LOAD_AHEAD;
    if (near && conversation.hasOlder && !conversation.loadError) conversation.load();
  }

  #question(text: string, note?: string) {
    return html`<div class="question">
      <p dir="auto">${text}</p>
      ${note ? html`<span class="muted small">${note}</span>` : nothing}
    </div>`;
  }

  #message(message: Schema<"Message">, live: boolean, t: Strings) {
    const text = textOf(message);
    const app = appOf(message);
    const view = app
      ? html`<casement-view hosted ?live=${live} thread-id=${app.ThreadId} .client=${this.conversation.client}
          .message=${message} theme=${this.theme ?? nothing} lang=${this.locale}
          max-height=${this.viewMaxHeight ?? nothing}></casement-view>`
      : nothing;
    switch (message.Type) {
      case "question":
        return this.#question(text, message.Title ? t.sentBy(message.Title) : undefined);
      case "notice":
        return html`<p class="muted small">${text}</p>`;
      case "reply":
        return html`<div class="markdown ${message.Status}">${markdown(text, isFinal(message.Status), t)}</div>${view}`;
      default:
        return html`<casement-step .message=${message} .locale=${this.locale}></casement-step>${view}`;
    }
  }

  #outcome(entry: Entry, t: Strings) {
    const { conversation } = this;
    if (!isFinal(entry.Status)) {
      const busy = entry.Messages.some((message) => !isFinal(message.Status));
      return html`<div class="after">${busy ? nothing : html`<span class="pulse" role="img" aria-label=${t.working}></span>`}</div>`;
    }
    const question = conversation.transcript.get(entry.RelatedRecordId ?? "")?.Messages[0];
    // A failed run of an app already says why in its own step.
    if (entry.Status === "failed" && (entry.RelatedRecordId || !entry.Messages.length)) {
      const retry = () => question && !conversation.outbox.length && conversation.send({ text: textOf(question) });
      const canRetry = question && entry === conversation.transcript.last;
      const button = canRetry ? html`<button class="button" @click=${retry}>${t.retry}</button>` : nothing;
      return errorNote(entry.ErrorInfo?.Message ?? t.status.failed, button);
    }
    const replies = entry.Messages.filter(({ Type, Status }) => Type === "reply" && Status !== "failed");
    return html`<div class="after muted small">
      ${replies.length ? copyButton(replies.map(textOf).join("\n\n"), t) : nothing}
      ${entry.Status === "stop" && entry.RelatedRecordId ? t.stopped : nothing}
    </div>`;
  }

  #entry(entry: Entry, t: Strings, settings: unknown[]) {
    const messages = repeat(
      entry.Messages,
      ({ MessageId }) => MessageId,
      (message) => guard([message, ...settings], () => this.#message(message, entry.live ?? false, t)),
    );
    const wasReset = entry.RecordId === this.conversation.resetThrough;
    return html`
      <article>${messages}${entry.Messages[0]?.Role === "user" ? nothing : this.#outcome(entry, t)}</article>
      ${wasReset ? html`<p class="divider muted small">${t.wasReset}</p>` : nothing}`;
  }

  #page(page: Page, t: Strings) {
    const { transcript, resetThrough } = this.conversation;
    const settings = [t, this.locale, this.theme, this.viewMaxHeight];
    const entries = () =>
      repeat(
        page.entries,
        ({ RecordId }) => RecordId,
        (entry) =>
          guard([entry, entry === transcript.last, resetThrough, ...settings], () => this.#entry(entry, t, settings)),
      );
    const isLast = page === transcript.pages.at(-1);
    // A page is first laid out at one end of the list, so the browser knows its height by the time it may skip it.
    const skippable = !isLast && page !== transcript.pages[0];
    return html`<div class="page ${skippable ? "skippable" : ""}">${guard([page.entries, isLast, resetThrough, ...settings], entries)}</div>`;
  }

  #top(t: Strings) {
    const { conversation } = this;
    const { loadError } = conversation;
    if (loadError?.code === "ResourceNotFound") return errorNote(t.missing);
    if (loadError) {
      return errorNote(
        loadError.message,
        html`<button class="button" @click=${() => conversation.load()}>${t.retry}</button>`,
      );
    }
    return conversation.hasOlder ? html`<p class="older muted small">${t.loading}</p>` : nothing;
  }

  protected override render() {
    const t = strings(this.locale);
    const { transcript, outbox, answering } = this.conversation;
    return html`
      <div class="scroller" role="log" tabindex="0" aria-label=${t.messages} aria-busy=${answering}
        @scroll=${this.#loadOlderIfNear} @step-toggle=${() => this.#end?.holdStill()}>
        <div class="column">
          ${this.#top(t)}
          ${repeat(
            transcript.pages,
            (page) => page,
            (page) => this.#page(page, t),
          )}
          ${outbox.map(({ text }) => html`<article>${this.#question(text, answering ? t.queued : undefined)}</article>`)}
        </div>
      </div>
      <button class="icon-button latest" title=${t.toLatest} ?hidden=${this.#end?.following ?? true} @click=${this.toEnd}>${icon(DOWN)}</button>`;
  }

  static override styles = [
    common,
    markdownStyles,
    css`
      :host { position: relative; min-height: 0; }
      .scroller { height: 100%; overflow: hidden auto; outline-offset: -2px; scrollbar-gutter: var(--scrollbar); }
      .column { max-width: var(--column); margin: 0 auto; padding: 12px var(--gutter) 8px; }
      .page { margin: 0 -8px; padding: 0 8px; contain-intrinsic-height: auto 2000px; }
      .skippable { content-visibility: auto; }
      article { display: flex; flex-direction: column; gap: 8px; padding-bottom: 14px; }
      casement-view:has(+ .markdown) { margin-bottom: 6px; }
      .markdown.failed { color: var(--muted); }
      .question { display: flex; flex-direction: column; align-items: end; gap: 2px; }
      .question p {
        max-width: 85%;
        padding: 8px 14px;
        border-radius: calc(var(--radius) * 1.4);
        background: var(--hover);
        white-space: pre-wrap;
        overflow-wrap: anywhere;
      }
      .after { display: flex; align-items: center; height: 26px; margin-top: -4px; }
      .after .copy { width: 26px; height: 26px; margin-left: -5px; }
      @media (hover: hover) { article:not(:hover, :focus-within) .after .copy { opacity: 0; } }
      .pulse { width: 10px; height: 10px; border-radius: 50%; background: var(--accent); animation: pulse 0.7s infinite alternate; }
      @keyframes pulse { to { opacity: 0.25; } }
      .older { padding: 8px; text-align: center; overflow-anchor: none; }
      .divider { display: flex; align-items: center; gap: 12px; padding-bottom: 20px; }
      .divider::before, .divider::after { content: ""; flex: 1; border-top: 1px solid var(--border); }
      .latest { position: absolute; bottom: 10px; left: calc(50% - 16px); border: 1px solid var(--border); border-radius: 50%; background: var(--bg); box-shadow: var(--shadow); }
    `,
  ];
}

define("casement-messages", Messages);
