import { css, html, nothing, type PropertyValues } from "lit";
import { property, state } from "lit/decorators.js";
import { repeat } from "lit/directives/repeat.js";
import type { Client, ClientEvent, Schema } from "../client/index.js";
import { define } from "../ui/element.js";
import { PausableElement } from "../ui/pause.js";
import { icon, PENCIL, SEARCH, TRASH } from "./icons.js";
import { isComposing, isPlainEnter } from "./keys.js";
import { errorNote } from "./notes.js";
import type { Strings } from "./strings.js";
import { common } from "./styles.js";

type Item = Schema<"Conversation">;

const PAGE = 50;
const DAY_MS = 86_400_000;

function period({ UpdateTime }: Item): "today" | "pastWeek" | "earlier" {
  const beforeToday = new Date().setHours(0, 0, 0, 0) - Number(UpdateTime) * 1000;
  if (beforeToday <= 0) return "today";
  return beforeToday < 7 * DAY_MS ? "pastWeek" : "earlier";
}

/** The user's conversations, to search, open, rename and delete. */
export class ConversationList extends PausableElement {
  @property({ attribute: false }) client!: Client;
  @property({ attribute: false }) currentId = "";
  @property({ attribute: false }) t!: Strings;
  @property({ attribute: false }) onOpen!: (id: string) => void;

  @state() private items?: Item[];
  @state() private hasMore = false;
  @state() private error = "";
  @state() private editing?: { id: string; action: "rename" | "delete" };

  #keyword = "";
  #lastRead = 0;
  #stopListening?: () => void;

  override connectedCallback(): void {
    super.connectedCallback();
    if (this.hasUpdated) this.#start();
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.#stopListening?.();
  }

  protected override willUpdate(changed: PropertyValues): void {
    if (changed.has("client")) this.#start();
  }

  protected override updated(changed: PropertyValues): void {
    if (!changed.has("editing")) return;
    const before = changed.get("editing") as typeof this.editing;
    const editor = this.renderRoot.querySelector<HTMLElement>("[data-focus]");
    editor?.focus();
    if (editor instanceof HTMLInputElement) editor.select();
    // The editor took the focus with it, unless the person has already put it somewhere else.
    const unfocused = this.ownerDocument.activeElement === this.ownerDocument.body;
    if (before && unfocused) this.renderRoot.querySelector<HTMLElement>(`[id="${before.id}"]`)?.focus();
  }

  #start(): void {
    this.items = undefined;
    this.#stopListening?.();
    this.#stopListening = this.client.listen((event) => this.#onEvent(event));
    this.#read();
  }

  #onEvent(event: ClientEvent): void {
    if (event.Type === "connection" && event.State === "online") this.#read();
    if (event.Type === "conversation.deleted") {
      this.items = this.items?.filter(({ ConversationId }) => ConversationId !== event.ConversationId);
    }
    if (event.Type !== "conversation.changed") return;
    const changed = event.Conversation;
    const others = (this.items ?? []).filter(({ ConversationId }) => ConversationId !== changed.ConversationId);
    if (this.#keyword || !this.items) this.#read();
    else this.items = [changed, ...others].sort((a, b) => Number(b.UpdateTime) - Number(a.UpdateTime));
  }

  async #read(kept: Item[] = []): Promise<void> {
    const read = ++this.#lastRead;
    await this.#attempt(async () => {
      const request = { Keyword: this.#keyword, Offset: kept.length, Limit: PAGE };
      const { ConversationList, TotalCount } = await this.client.call("DescribeConversationList", request);
      if (read !== this.#lastRead) return;
      const known = new Set(kept.map(({ ConversationId }) => ConversationId));
      this.items = [...kept, ...ConversationList.filter(({ ConversationId }) => !known.has(ConversationId))];
      this.hasMore = this.items.length < Number(TotalCount);
    });
  }

  async #attempt(work: () => Promise<unknown>): Promise<void> {
    this.error = "";
    await work().catch((error: Error) => {
      this.error = error.message;
    });
  }

  #onSearch(event: Event): void {
    this.#keyword = (event.target as HTMLInputElement).value.trim();
    this.#read();
  }

  #edit(editing?: typeof this.editing): void {
    this.editing = editing;
  }

  #renamer({ ConversationId, Title }: Item) {
    const save = (event: Event) => {
      const title = (event.target as HTMLInputElement).value.trim();
      if (this.editing?.id !== ConversationId) return;
      this.#edit();
      if (title && title !== Title) {
        this.#attempt(() => this.client.call("ModifyConversation", { ConversationId, Title: title }));
      }
    };
    const onKey = (event: KeyboardEvent) => {
      if (!isPlainEnter(event)) return;
      // The link that gets the focus next must not be opened by this key.
      event.preventDefault();
      save(event);
    };
    return html`<input class="field" data-focus aria-label=${this.t.title} .value=${Title} @keydown=${onKey} @blur=${save}>`;
  }

  #deleter({ ConversationId }: Item) {
    const { t } = this;
    const remove = () => {
      this.#edit();
      this.#attempt(() => this.client.call("DeleteConversation", { ConversationId }));
    };
    return html`<div class="confirm" role="group" aria-labelledby="confirm">
      <p id="confirm">${t.confirmDelete}</p>
      <button class="button" data-focus @click=${() => this.#edit()}>${t.cancel}</button>
      <button class="button danger" @click=${remove}>${t.delete}</button>
    </div>`;
  }

  #row(item: Item) {
    const { t } = this;
    const id = item.ConversationId;
    const action = this.editing?.id === id && this.editing.action;
    if (action === "rename") return this.#renamer(item);
    // Another site's users have no session on Casement's own page, so no link leads them there.
    const onOwnPage = location.href.startsWith(`${this.client.server}/`);
    const href = onOwnPage ? `${this.client.server}/c/${id}` : location.href;
    const open = (event: MouseEvent) => {
      const elsewhere = event.ctrlKey || event.metaKey || event.shiftKey;
      if (elsewhere && onOwnPage) return;
      event.preventDefault();
      this.onOpen(id);
    };
    const button = (action: "rename" | "delete", path: string) =>
      html`<button class="icon-button" title=${t[action]} aria-describedby=${id} @click=${() => this.#edit({ id, action })}>${icon(path)}</button>`;
    return html`
      <div class="row">
        <a class="ellipsis" id=${id} href=${href} aria-current=${id === this.currentId ? "page" : nothing}
          @click=${open}>${item.Title || t.untitled}</a>
        ${action ? nothing : html`<span>${button("rename", PENCIL)}${button("delete", TRASH)}</span>`}
      </div>
      ${action ? this.#deleter(item) : nothing}`;
  }

  #onKeyDown(event: KeyboardEvent): void {
    if (event.key !== "Escape" || !this.editing || isComposing(event)) return;
    event.stopPropagation();
    this.#edit();
  }

  protected override render() {
    const { t, items = [] } = this;
    const rows = repeat(
      items,
      ({ ConversationId }) => ConversationId,
      (item, index) => {
        const previous = items[index - 1];
        const heading = !previous || period(previous) !== period(item);
        return html`<li>${heading ? html`<h2 class="muted">${t[period(item)]}</h2>` : nothing}${this.#row(item)}</li>`;
      },
    );
    const empty = this.#keyword ? t.noMatches : t.noConversations;
    return html`
      <label class="search muted">${icon(SEARCH)}<input class="field" type="search" aria-label=${t.search} placeholder=${t.search} @input=${this.#onSearch}></label>
      <div class="list" @keydown=${this.#onKeyDown}>
        ${this.error && this.client.state === "online" ? errorNote(this.error) : nothing}
        <ul>${rows}</ul>
        ${this.items?.length === 0 ? html`<p class="empty muted small">${empty}</p>` : nothing}
        ${this.hasMore ? html`<button class="button more" @click=${() => this.#read(items)}>${t.showMore}</button>` : nothing}
      </div>`;
  }

  static override styles = [
    common,
    css`
      :host { display: flex; flex-direction: column; min-height: 0; font-size: 0.93em; }
      .search { position: relative; margin: 0 10px; }
      .search .icon { position: absolute; top: 9px; left: 10px; }
      .search input { padding-left: 35px; border-color: transparent; background: none; color: var(--text); }
      .search input:hover { background: var(--hover); }
      .search input:focus { background: var(--bg); }
      .list { flex: 1; padding: 0 10px 10px; overflow-y: auto; }
      ul { margin: 0; padding: 0; list-style: none; }
      h2 { padding: 16px 10px 4px; font-size: 0.86em; font-weight: 500; }
      .row { display: flex; align-items: center; margin-bottom: 1px; border-radius: calc(var(--radius) * 0.67); }
      .row:hover, .row:has([aria-current]) { background: var(--hover); }
      a { flex: 1; padding: 7px 10px; border-radius: inherit; outline-offset: -2px !important; color: inherit; text-decoration: none; }
      .row span { display: flex; width: 0; overflow: hidden; }
      .row:is(:hover, :has(:focus-visible)) span { width: auto; }
      @media (hover: none) { .row:has([aria-current]) span { width: auto; } }
      .icon-button { width: 28px; outline-offset: -2px; }
      .confirm { display: grid; grid-template-columns: 1fr 1fr; gap: 8px; padding: 8px 10px 12px; }
      .confirm p { grid-column: span 2; }
      .empty { padding: 16px 10px; }
      .more { width: 100%; margin-top: 8px; }
    `,
  ];
}

define("casement-conversation-list", ConversationList);
