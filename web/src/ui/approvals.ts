import { css, html, nothing, type PropertyValues } from "lit";
import { property, state } from "lit/decorators.js";
import { keyed } from "lit/directives/keyed.js";
import type { CasementError, Client, Schema } from "../client/index.js";
import { clipped } from "./clipped.js";
import { define, StyledElement } from "./element.js";
import { raise } from "./events.js";
import { translations } from "./i18n.js";
import { icon, SHIELD } from "./icons.js";
import { indentJson, revealInvisible } from "./json.js";
import { base } from "./styles.js";

type Approval = Schema<"Approval">;
type Prompt = Approval | Schema<"Input">;

const idOf = (prompt: Prompt) => ("InputId" in prompt ? prompt.InputId : prompt.ApprovalId);
const waitsForAnother = (prompt: Prompt) => "SecondPerson" in prompt && prompt.SecondPerson;

/** How long a prompt must stand untouched before it can be approved. */
export const ARMING_MS = 700;

export const approvalText = translations(
  {
    title: (tool: string) => `Allow “${tool}”?`,
    model: "Asked by the model",
    view: "Asked by the app",
    user: "Asked by you",
    api: "Asked through the API",
    destructive: "This tool can change or delete data.",
    unlabelled: "This tool does not say whether it changes data.",
    rule: "Your operator requires approval for this tool.",
    secondPerson: "Waiting for a second person to approve.",
    asks: (plugin: string) => `${plugin} needs something from you`,
    unloaded: "The question could not be shown. Reload the page to answer it.",
    more: (count: number) => `${count} more waiting`,
    approve: "Approve",
    always: "Always allow",
    deny: "Deny",
  },
  {
    title: (tool) => `允许“${tool}”吗？`,
    model: "由模型发起",
    view: "由应用发起",
    user: "由你发起",
    api: "通过 API 发起",
    destructive: "此工具可能修改或删除数据。",
    unlabelled: "此工具未说明是否会修改数据。",
    rule: "管理员要求此工具须经批准。",
    secondPerson: "正在等待另一位审批人批准。",
    asks: (plugin) => `${plugin} 需要你的操作`,
    unloaded: "无法显示此问题。请刷新页面后再回答。",
    more: (count) => `另有 ${count} 项待处理`,
    approve: "批准",
    always: "始终允许",
    deny: "拒绝",
  },
);

/**
 * Asks about a conversation's pending approvals and questions, oldest first, and takes no room while there are none.
 * Its owner must follow the conversation. It never takes the focus, so a key meant for a View cannot answer it.
 */
export class Approvals extends StyledElement {
  @property({ attribute: false }) client?: Client;
  @property({ attribute: false }) conversationId = "";
  /** Limits the prompts to the calls that this View made, and to the call that opens it (`messageId`). */
  @property({ attribute: false }) threadId?: string;
  @property({ attribute: false }) messageId?: string;
  /** Leaves the calls that Views make to those Views' own prompts. */
  @property({ attribute: false }) skipViews = false;
  @property({ attribute: false }) locale = "en";
  /** Lifts the prompt into the top layer, above a View that is fullscreen or floating. */
  @property({ attribute: false }) floating = false;

  @state() private pending: Prompt[] = [];
  @state() private armed = false;
  @state() private error = "";
  /** The script that draws questions could not be fetched, as happens once a new version has replaced it. */
  @state() private unloaded = false;

  #seen = new Set<string>();
  /** Taken down at a reconnect, until the server tells of them again. */
  #doubted = new Set<string>();
  #shown?: string;
  #arming?: number;
  #stopListening?: () => void;

  override connectedCallback(): void {
    super.connectedCallback();
    this.ownerDocument.addEventListener("casement-display-mode", this.#stayOnTop, true);
    if (this.hasUpdated) this.#watch();
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.ownerDocument.removeEventListener("casement-display-mode", this.#stayOnTop, true);
    this.#stopListening?.();
  }

  protected override willUpdate(changed: PropertyValues): void {
    if (changed.has("client") || changed.has("conversationId")) {
      this.pending = [];
      this.#seen.clear();
      this.#doubted.clear();
      this.#watch();
    }
    const first = this.pending[0] && idOf(this.pending[0]);
    if (first !== this.#shown) {
      this.#shown = first;
      this.error = "";
      this.#disarm();
    }
  }

  protected override updated(): void {
    if (this.floating) this.renderRoot.querySelector("section")?.togglePopover(true);
  }

  /** What entered the top layer last is on top, so the prompt enters it again after each View that does. */
  #stayOnTop = () => {
    if (!this.pending.length) return;
    this.renderRoot.querySelector<HTMLElement>(":popover-open")?.hidePopover();
    this.#disarm();
    this.requestUpdate();
  };

  #watch(): void {
    this.#stopListening?.();
    this.#stopListening = this.client?.listen((event) => {
      if (event.Type === "approval.requested") this.#add(event.Approval);
      else if (event.Type === "approval.resolved") this.#remove(event.ApprovalId);
      else if (event.Type === "input.requested") this.#add(event.Input);
      else if (event.Type === "input.resolved") this.#remove(event.InputId);
      else if (event.Type === "connection" && event.State === "online") this.#dropSettled().catch(() => {});
    });
  }

  /** Nothing tells of those that were settled while the connection was down. */
  async #dropSettled(): Promise<void> {
    // The lists leave out what someone else must decide, but subscribing repeats it.
    for (const id of this.pending.filter(waitsForAnother).map(idOf)) {
      this.#doubted.add(id);
      this.#remove(id);
    }
    const { client, pending } = this;
    if (!client || !pending.length) return;
    const request = { ConversationId: this.conversationId };
    const [{ ApprovalList }, { InputList }] = await Promise.all([
      client.call("DescribeApprovalList", request),
      client.call("DescribeInputList", request),
    ]);
    const open = [...ApprovalList, ...InputList].map(idOf);
    for (const id of pending.map(idOf)) if (!open.includes(id)) this.#remove(id);
  }

  #add(prompt: Prompt): void {
    if (this.#doubted.delete(idOf(prompt))) this.#queue(prompt);
    const { ConversationId, ThreadId, MessageId } = prompt;
    const ours = this.threadId
      ? ThreadId === this.threadId || (MessageId && MessageId === this.messageId)
      : !(this.skipViews && ThreadId);
    if (ConversationId !== this.conversationId || !ours || this.#seen.has(idOf(prompt))) return;
    this.#seen.add(idOf(prompt));
    const isQuestion = "InputId" in prompt;
    const left = isQuestion
      ? raise(this, "casement-input", { input: prompt })
      : raise(this, "casement-approval", { approval: prompt });
    if (!left) return;
    if (isQuestion) import("../chat/question.js").catch(() => (this.unloaded = true));
    this.#queue(prompt);
  }

  /** A wait for a second person goes last, or it would hide what this person can answer. */
  #queue(prompt: Prompt): void {
    this.pending = [...this.pending, prompt].sort((a, b) => Number(waitsForAnother(a)) - Number(waitsForAnother(b)));
  }

  #remove(id: string): void {
    this.pending = this.pending.filter((prompt) => idOf(prompt) !== id);
  }

  #disarm(): void {
    this.armed = false;
    clearTimeout(this.#arming);
    this.#arming = setTimeout(() => {
      this.armed = true;
    }, ARMING_MS);
  }

  /** Someone who is still clicking where the View was keeps the prompt disarmed. */
  #onPointerDown(): void {
    if (!this.armed) this.#disarm();
  }

  #decide(approval: Approval, Decision: Schema<"Decision">, Always?: boolean): void {
    this.#settle(approval, this.client?.call("ResolveApproval", { ApprovalId: approval.ApprovalId, Decision, Always }));
  }

  async #settle(prompt: Prompt, answering?: Promise<unknown>): Promise<void> {
    // The focus moves off the button, so that a held key does not answer the next prompt too.
    this.renderRoot.querySelector("section")?.focus({ preventScroll: true });
    try {
      await answering;
      this.#remove(idOf(prompt));
    } catch (thrown) {
      const error = thrown as CasementError;
      if (error.code === "ResourceNotFound") this.#remove(idOf(prompt));
      else this.error = error.message;
    }
  }

  #head(title: string, detail: unknown) {
    const more = this.pending.length > 1 ? ` · ${approvalText(this.locale).more(this.pending.length - 1)}` : nothing;
    return html`<div class="head" role="alert">
      ${icon(SHIELD)}
      <div><strong id="title">${revealInvisible(title)}</strong><div class="muted">${detail}${more}</div></div>
    </div>`;
  }

  #approval(approval: Approval) {
    const t = approvalText(this.locale);
    const approve = (label: string, look: string, always?: boolean) =>
      html`<button class="button ${look}" ?disabled=${!this.armed} @click=${() => this.#decide(approval, "approve", always)}>${label}</button>`;
    return html`
      ${this.#head(t.title(approval.Title), html`${t[approval.Origin]} · <code>${approval.PluginId} / ${approval.ToolName}</code>`)}
      <p>${t[approval.Reason]} ${approval.SecondPerson ? html`<strong>${t.secondPerson}</strong>` : nothing}</p>
      ${clipped(approval.Arguments, indentJson, this.locale)}
      ${this.error ? html`<p role="alert" class="error">${this.error}</p>` : nothing}
      <footer>
        <button class="button" @click=${() => this.#decide(approval, "deny")}>${t.deny}</button>
        ${approval.CanAlwaysAllow ? approve(t.always, "", true) : nothing}
        ${approval.SecondPerson ? nothing : approve(t.approve, "primary")}
      </footer>`;
  }

  #question(input: Schema<"Input">) {
    const t = approvalText(this.locale);
    const head = this.#head(t.asks(input.PluginId), html`<code>${input.ToolName}</code>`);
    if (this.unloaded && !customElements.get("casement-question")) {
      const decline = () =>
        this.#settle(input, this.client?.call("ResolveInput", { InputId: input.InputId, Decision: "decline" }));
      return html`${head}
        <p role="alert" class="error">${this.error || t.unloaded}</p>
        <footer><button class="button" @click=${decline}>${t.deny}</button></footer>`;
    }
    return html`${head}
      <casement-question .client=${this.client} .input=${input} .armed=${this.armed} .locale=${this.locale}></casement-question>`;
  }

  protected override render() {
    const [prompt] = this.pending;
    if (!prompt) return nothing;
    return html`
      <section role="alertdialog" aria-labelledby="title" tabindex="-1" popover=${this.floating ? "manual" : nothing}
        @pointerdown=${this.#onPointerDown}>
        ${keyed(idOf(prompt), "InputId" in prompt ? this.#question(prompt) : this.#approval(prompt))}
      </section>`;
  }

  static override styles = [
    base,
    css`
      :host { display: block; }
      section {
        display: grid;
        grid-template-columns: minmax(0, 1fr);
        gap: 10px;
        margin: 8px 0;
        padding: 14px 16px;
        border: 1px solid color-mix(in srgb, var(--warning) 55%, var(--border));
        border-radius: var(--radius);
        outline: none;
        background: var(--bg);
        color: var(--text);
        font-size: 0.93em;
        overflow-wrap: anywhere;
      }
      [popover] { inset: auto 12px 16px; width: auto; max-width: 560px; margin: 0 auto; box-shadow: var(--shadow); }
      .head { display: flex; gap: 10px; }
      .head .icon { margin-top: 2px; color: var(--warning); font-size: 1.3em; }
      #title { font-size: 1.08em; }
      p { margin: 0; }
      pre { max-height: min(180px, 22vh); padding: 8px 12px; overflow: auto; border-radius: 8px; background: var(--surface); }
      casement-question { max-height: 50vh; margin: -3px; padding: 3px; overflow: auto; }
      .error { color: var(--danger); }
      footer { display: flex; flex-wrap: wrap; align-items: center; justify-content: end; gap: 8px; }
      button { font-size: 1em; }
      button:disabled { pointer-events: none; }
    `,
  ];
}

define("casement-approvals", Approvals);
