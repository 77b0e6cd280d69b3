import { css, html, nothing } from "lit";
import { property, state } from "lit/decorators.js";
import { appOf, isFinal, type Schema, textOf } from "../client/index.js";
import { clipped } from "../ui/clipped.js";
import { define, StyledElement } from "../ui/element.js";
import { indentJson } from "../ui/json.js";
import { CHECK, CHEVRON, CLOSE, icon, SPINNER, WARNING } from "./icons.js";
import { strings } from "./strings.js";
import { common } from "./styles.js";

const STATUS_ICON = { pending: SPINNER, processing: SPINNER, success: CHECK, failed: WARNING, stop: CLOSE };

const duration = (ms: number) => (ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`);

/** A step on the way to a reply, folded into one line: the model's reasoning, or a tool call. */
export class Step extends StyledElement {
  @property({ attribute: false }) message!: Schema<"Message">;
  @property({ attribute: false }) locale = "en";
  @state() private chosen?: boolean;

  /** Until the person chooses, a call is open if its text is all that they will get. */
  get #open(): boolean {
    const { ToolCall, Status } = this.message;
    const textOnly = ToolCall && !appOf(this.message) && isFinal(Status);
    return this.chosen ?? Boolean(textOnly && (Status === "failed" || ToolCall.Origin === "user"));
  }

  #toggle(): void {
    this.chosen = !this.#open;
    this.dispatchEvent(new Event("step-toggle", { bubbles: true }));
  }

  #block(label: string, text: string, format = (shown: string) => shown) {
    return html`<p class="label muted">${label}</p>${clipped(text, format, this.locale)}`;
  }

  get t() {
    return strings(this.locale);
  }

  #call(call: Schema<"ToolCall">) {
    const { t, message } = this;
    const done = message.Status === "success";
    return html`
      <span class="${message.Status} ${isFinal(message.Status) ? "" : "spin"}">${icon(STATUS_ICON[message.Status])}</span>
      <span class="ellipsis name">${appOf(message) ? call.ToolName : (message.Title ?? call.ToolName)}</span>
      <span class="ellipsis">· ${call.PluginId}</span>
      <span>· ${done && typeof call.DurationMs === "number" ? duration(call.DurationMs) : t.status[message.Status]}</span>`;
  }

  #progress({ Done, Total, Text }: Schema<"Progress">) {
    return html`<p class="progress muted small">
      <progress aria-label=${this.t.status.processing} value=${Total ? Done : nothing} max=${Total || nothing}></progress>
      <span class="ellipsis">${Text}</span>
    </p>`;
  }

  #body() {
    const { t, message } = this;
    const text = textOf(message);
    if (!message.ToolCall) return html`<p class="thought muted" dir="auto">${text.trim()}</p>`;
    return html`<div class="card">
      ${this.#block(t.argumentsLabel, message.ToolCall.Arguments || "{}", indentJson)}
      ${text ? this.#block(t.result, text) : nothing}
    </div>`;
  }

  protected override render() {
    const { t, message } = this;
    const thought = isFinal(message.Status) ? t.reasoning : t.thinking;
    return html`
      <button class="line muted" aria-expanded=${this.#open} @click=${this.#toggle}>
        ${message.ToolCall ? this.#call(message.ToolCall) : thought}${icon(CHEVRON)}
      </button>
      ${message.ToolCall?.Progress && !isFinal(message.Status) ? this.#progress(message.ToolCall.Progress) : nothing}
      ${this.#open ? this.#body() : nothing}`;
  }

  static override styles = [
    common,
    css`
      .line { display: flex; align-items: center; gap: 6px; max-width: 100%; min-height: 26px; border-radius: 6px; font-size: 0.87em; white-space: nowrap; }
      .line:hover, .name { color: var(--text); }
      .line > .icon { font-size: 0.85em; transition: rotate 0.15s; }
      [aria-expanded="true"] > .icon { rotate: 90deg; }
      span .icon { display: block; }
      .progress { display: flex; align-items: center; gap: 10px; }
      progress { flex: none; width: 140px; height: 12px; accent-color: var(--accent); }
      .success { color: var(--success); }
      .failed { color: var(--danger); }
      .thought { margin-top: 4px; padding-left: 12px; border-left: 2px solid var(--border); font-size: 0.93em; white-space: pre-wrap; overflow-wrap: anywhere; }
      .card { margin-top: 4px; padding: 2px 14px 12px; border-radius: var(--radius); background: var(--surface); }
      .label { margin: 10px 0 2px; font-size: 0.8em; font-weight: 500; }
      pre { max-height: 280px; overflow: auto; }
      .button { margin-top: 8px; }
    `,
  ];
}

define("casement-step", Step);
