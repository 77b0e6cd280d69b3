import { css, html } from "lit";
import { property, query, state } from "lit/decorators.js";
import { live } from "lit/directives/live.js";
import { define, StyledElement } from "../ui/element.js";
import { APPS, icon, STOP, UP } from "./icons.js";
import { isPlainEnter } from "./keys.js";
import type { Strings } from "./strings.js";
import { common } from "./styles.js";

/** Between blank lines, a text matches only whole paragraphs of another. */
const apart = (text: string) => `\n\n${text}\n\n`;

export class Composer extends StyledElement {
  @property({ attribute: false }) t!: Strings;
  @property({ attribute: false }) running = false;
  /** Returns whether the text was taken. */
  @property({ attribute: false }) onSend!: (text: string) => boolean;
  @property({ attribute: false }) onStop!: () => void;
  @property({ attribute: false }) onApps!: () => void;

  @state() private draft = "";
  @query("textarea") private textarea?: HTMLTextAreaElement;

  #suggested = "";

  /** Adds to the draft, keeping what the person has typed, and leaves the focus where it is. */
  insert(text: string): void {
    if (text && !apart(this.draft).includes(apart(text))) this.draft = this.draft ? `${this.draft}\n\n${text}` : text;
  }

  /** Inserts a View's message in place of the last one, so that a View cannot pile them up. */
  suggest(text: string): void {
    if (this.#suggested && apart(this.draft).endsWith(apart(this.#suggested)))
      this.draft = this.draft.slice(0, -this.#suggested.length).trimEnd();
    const typed = this.draft;
    this.insert(text);
    this.#suggested = this.draft === typed ? "" : text;
  }

  override async focus(): Promise<void> {
    await this.updateComplete;
    this.textarea?.focus({ preventScroll: true });
  }

  #send(): void {
    const text = this.draft.trim();
    if (text && this.onSend(text)) this.draft = "";
  }

  #onKeyDown(event: KeyboardEvent): void {
    if (!isPlainEnter(event)) return;
    event.preventDefault();
    this.#send();
  }

  #onInput(event: Event): void {
    this.draft = (event.target as HTMLTextAreaElement).value;
  }

  #onButton(): void {
    if (this.running) this.onStop();
    else this.#send();
    this.focus();
  }

  protected override render() {
    const { t, running, draft } = this;
    return html`
      <button class="icon-button" title=${t.openApp} aria-haspopup="dialog" @click=${this.onApps}>${icon(APPS)}</button>
      <div class="grow" data-text=${draft.slice(0, 4000)}>
        <textarea rows="1" dir="auto" enterkeyhint="send" aria-label=${t.message} placeholder=${t.placeholder}
          .value=${live(draft)} @input=${this.#onInput} @keydown=${this.#onKeyDown}></textarea>
      </div>
      <button class="icon-button primary ${running ? "stop" : ""}" title=${running ? t.stop : t.send}
        ?disabled=${!running && !draft.trim()} @click=${this.#onButton}>${icon(running ? STOP : UP)}</button>`;
  }

  static override styles = [
    common,
    css`
      :host {
        display: flex;
        align-items: end;
        gap: 4px;
        padding: 8px;
        border: 1px solid var(--border);
        border-radius: calc(var(--radius) * 1.6);
        background: light-dark(var(--bg), var(--surface));
        box-shadow: 0 2px 12px #0000000a;
      }
      :host(:focus-within) { border-color: color-mix(in srgb, var(--accent) 70%, var(--border)); }
      .icon-button { width: 36px; height: 36px; border-radius: var(--radius); }
      .stop .icon { fill: currentColor; }
      /* An unseen copy of the text gives the box its height. */
      .grow { display: grid; flex: 1; min-width: 0; }
      .grow::after { content: attr(data-text) " "; overflow: hidden; visibility: hidden; white-space: pre-wrap; }
      .grow::after, textarea { grid-area: 1 / 1; max-height: 200px; padding: 6px 4px; font: inherit; font-size: max(1em, 16px); line-height: 24px; overflow-wrap: anywhere; }
      textarea { width: 100%; margin: 0; border: 0; background: none; color: inherit; resize: none; }
      textarea:focus-visible { outline: none; }
    `,
  ];
}

define("casement-composer", Composer);
