import { css, html, nothing } from "lit";
import { property, state } from "lit/decorators.js";
import type { CasementChatElement } from "../elements.js";
import { CasementElement, define } from "../ui/element.js";
import { type CasementEventMap, raise } from "../ui/events.js";
import { tokens } from "../ui/styles.js";

/** `<casement-chat>`. It is only a shell, so that a page downloads the chat when it first shows one. */
class CasementChat extends CasementElement implements CasementChatElement {
  @property({ attribute: "conversation-id" }) conversationId = "";
  @property({ attribute: "no-sidebar", type: Boolean }) noSidebar = false;
  @property({ attribute: "view-max-height", type: Number }) viewMaxHeight?: number;

  @state() private loaded = Boolean(customElements.get("casement-chat-app"));
  @state() private loadError = "";

  override connectedCallback(): void {
    super.connectedCallback();
    if (!this.loaded) this.#load();
  }

  async #load(): Promise<void> {
    try {
      await import("./app.js");
      this.loaded = true;
    } catch (error) {
      this.loadError = `The chat could not be loaded. Reload the page to try again. (${error})`;
      raise(this, "casement-error", { code: "Unreachable", message: this.loadError });
    }
  }

  #onConversation({ detail }: CasementEventMap["casement-conversation"]): void {
    this.conversationId = detail.conversationId;
  }

  protected override render() {
    if (!this.loaded) return this.loadError || nothing;
    return html`
      <casement-chat-app .focusAtStart=${this.autofocus} .client=${this.api} .conversationId=${this.conversationId ?? ""} .locale=${this.locale}
        .theme=${this.theme} .noSidebar=${this.noSidebar} .viewMaxHeight=${this.viewMaxHeight}
        @casement-conversation=${this.#onConversation}>
        <slot name="settings" slot="settings"></slot>
        <slot name="signed-out" slot="signed-out"></slot>
      </casement-chat-app>`;
  }

  static override styles = [tokens, css`:host { height: 640px; overflow: hidden; background: var(--bg); }`];
}

define("casement-chat", CasementChat);
