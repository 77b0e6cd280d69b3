import { css, html, nothing, type PropertyValues } from "lit";
import { property, state } from "lit/decorators.js";
import { textOf } from "../client/index.js";
import { define, StyledElement } from "../ui/element.js";
import { translations } from "../ui/i18n.js";
import { indentJson } from "../ui/json.js";
import { base } from "../ui/styles.js";
import { declarationFor } from "./advice.js";
import type { Exchange, Problem } from "./journal.js";
import { type Session, STAGES } from "./session.js";

const TABS = ["problems", "messages", "logs", "model", "access"] as const;
const REDRAW_MS = 200;

const text = translations(
  {
    title: "Inspector",
    stages: "Stage reached",
    problems: "Problems",
    messages: "Messages",
    logs: "Logs",
    model: "Model",
    access: "Access",
    empty: "Nothing so far.",
    blocked: "Blocked",
    error: "Error",
    notice: "Note",
    declare: "To allow it, declare this in the resource's _meta.ui:",
    never: "No declaration allows this.",
    view: "from the app",
    host: "to the app",
    result: "The model is told this as the tool's result",
    context: "Context that the app has published",
    none: "None",
    origin: "Origin",
    opaque: "Opaque: no cookies, and storage lasts only while the app is open",
    permissions: "Device permissions",
    broad: "A nested frame can reach any site.",
    template: "Template",
  },
  {
    title: "检查器",
    stages: "已到达的阶段",
    problems: "问题",
    messages: "消息",
    logs: "日志",
    model: "模型",
    access: "权限",
    empty: "暂无内容。",
    blocked: "已拦截",
    error: "错误",
    notice: "提示",
    declare: "如需允许，请在资源的 _meta.ui 中声明：",
    never: "任何声明都无法允许此请求。",
    view: "来自应用",
    host: "发往应用",
    result: "模型收到的工具结果",
    context: "应用发布的上下文",
    none: "无",
    origin: "源",
    opaque: "不透明源：没有 Cookie，存储仅在应用打开期间保留",
    permissions: "设备权限",
    broad: "嵌套的框架可以访问任意网站。",
    template: "模板",
  },
);

const milliseconds = (value: number) => `${Math.round(value)} ms`;

/** What happened in one View, for its author and for anyone who wonders about its badge. */
class Inspector extends StyledElement {
  @property({ attribute: false }) session!: Session;
  @property({ attribute: false }) locale = "en";
  @state() private tab: (typeof TABS)[number] = "problems";
  @state() private modelContext?: string;

  #redraw?: number;
  #contextUpdates = -1;
  #open = new WeakSet<Exchange>();

  get #text() {
    return text(this.locale);
  }

  override connectedCallback(): void {
    super.connectedCallback();
    if (!this.session.journal.problems.size) this.tab = "messages";
    this.session.journal.onChange = () => {
      this.#redraw ??= setTimeout(() => {
        this.#redraw = undefined;
        this.requestUpdate();
      }, REDRAW_MS);
    };
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.session.journal.onChange = undefined;
  }

  protected override firstUpdated(): void {
    this.scrollIntoView({ block: "nearest" });
  }

  protected override updated(changed: PropertyValues): void {
    super.updated(changed);
    const { client, threadId, contextUpdates, description } = this.session;
    if (this.tab !== "model" || !description || this.#contextUpdates === contextUpdates) return;
    this.#contextUpdates = contextUpdates;
    client.call("DescribeView", { ThreadId: threadId }).then(
      (reply) => (this.modelContext = reply.ModelContext ?? undefined),
      (error: Error) => this.session.notice(error.message),
    );
  }

  #problem(problem: Problem) {
    const t = this.#text;
    if (problem.kind !== "blocked")
      return html`<li><b class=${problem.kind}>${t[problem.kind]}</b> ${problem.message}</li>`;
    const declaration = declarationFor(problem.directive, problem.url);
    return html`<li>
      <b class="error">${t.blocked}</b> ${problem.url} <code class="muted">${problem.directive}</code>
      <div class="muted">${declaration ? t.declare : t.never}</div>
      ${declaration ? html`<pre>${declaration}</pre>` : nothing}
    </li>`;
  }

  #exchange(exchange: Exchange) {
    const { at, from, method, text, answer } = exchange;
    const open = this.#open.has(exchange);
    const toggle = () => {
      if (!this.#open.delete(exchange)) this.#open.add(exchange);
      this.requestUpdate();
    };
    return html`<li>
      <button class="row" aria-expanded=${open} @click=${toggle}>
        <span class="time muted">${milliseconds(at)}</span>
        <span role="img" aria-label=${this.#text[from]} title=${this.#text[from]}>${from === "view" ? "↑" : "↓"}</span>
        <code>${method}</code>
        <span class=${answer?.failed ? "error" : "muted"}>${answer && milliseconds(answer.took)}</span>
      </button>
      ${open ? [text, answer?.text].map((json) => (json ? html`<pre>${indentJson(json)}</pre>` : nothing)) : nothing}
    </li>`;
  }

  #access() {
    const t = this.#text;
    const { ui, way, description } = this.session;
    const row = (name: string, value?: string) => html`<li><b>${name}</b> ${value || t.none}</li>`;
    const { connectDomains, resourceDomains, frameDomains, baseUriDomains } = ui.csp ?? {};
    const lists = { connectDomains, resourceDomains, frameDomains, baseUriDomains };
    return [
      ...Object.entries(lists).map(([name, sources]) => row(name, sources?.join(", "))),
      frameDomains?.length ? html`<li class="notice">${t.broad}</li>` : nothing,
      row(t.permissions, Object.keys(ui.permissions ?? {}).join(", ")),
      row(t.origin, way && (way.Mode === "opaque" ? t.opaque : new URL(way.ViewUrl).origin)),
      row(t.template, description?.Template?.Hash),
    ];
  }

  #items(): unknown[] {
    const t = this.#text;
    const { journal, message } = this.session;
    const told = (name: string, value?: string) => html`<li><b>${name}</b><pre>${value || t.none}</pre></li>`;
    switch (this.tab) {
      case "problems":
        return [...journal.problems.values()].map((problem) => this.#problem(problem));
      case "messages":
        return journal.exchanges.map((exchange) => this.#exchange(exchange));
      case "logs":
        return journal.logs.map(({ level, text }) => html`<li><b>${level}</b> <code>${text}</code></li>`);
      case "model":
        return [told(t.result, message && textOf(message)), told(t.context, this.modelContext)];
      case "access":
        return this.#access();
    }
  }

  protected override render() {
    const t = this.#text;
    const { stage, failure } = this.session;
    const reached = STAGES.indexOf(stage);
    const items = this.#items();
    const look = (index: number) => (index < reached ? "" : index > reached ? "muted" : failure ? "error" : "current");
    return html`<aside aria-label=${t.title}>
      <nav>
        ${TABS.map((tab) => html`<button aria-pressed=${tab === this.tab} @click=${() => (this.tab = tab)}>${t[tab]}</button>`)}
        <ol aria-label=${t.stages}>
          ${STAGES.map((name, index) => html`<li class=${look(index)} aria-current=${index === reached}>${name}</li>`)}
        </ol>
      </nav>
      <ul tabindex="0" aria-label=${t[this.tab]}>${items.length ? items : html`<li class="muted">${t.empty}</li>`}</ul>
    </aside>`;
  }

  static override styles = [
    base,
    css`
      :host { display: block; flex: none; border-top: 1px solid var(--border); background: var(--surface); font-size: 0.87em; }
      nav { display: flex; flex-wrap: wrap; align-items: center; gap: 2px; padding: 6px 8px; }
      nav button { padding: 4px 7px; border-radius: 6px; color: var(--muted); }
      nav [aria-pressed="true"] { background: var(--hover); color: var(--text); }
      ol, ul { margin: 0; padding: 0; list-style: none; }
      ol { display: flex; flex-wrap: wrap; margin-left: auto; padding: 0 4px; font-size: 0.9em; }
      ol li + li::before { content: ">"; margin: 0 5px; color: var(--muted); font-weight: 400; }
      ol .current, ol .error { font-weight: 600; }
      ul { max-height: min(280px, 35vh); padding: 0 12px 6px; overflow: auto; overflow-wrap: anywhere; }
      ul li { padding: 5px 0; border-top: 1px solid var(--border); }
      b { margin-right: 4px; font-weight: 600; }
      pre { margin: 4px 0; padding: 6px 10px; border-radius: 6px; background: var(--bg); }
      .row { display: flex; align-items: baseline; gap: 8px; width: 100%; text-align: start; font-variant-numeric: tabular-nums; }
      .row code { flex: 1; }
      .time { min-width: 4.5em; text-align: end; }
      .current { color: var(--accent); }
      .error { color: var(--danger); }
      .notice { color: var(--warning); }
    `,
  ];
}

define("casement-view-inspector", Inspector);
