import { html } from "lit";
import { property } from "lit/decorators.js";
import type { CasementError, Client } from "../client/index.js";
import type { CasementApprovalPromptElement } from "../elements.js";
import { CasementElement, define } from "./element.js";
import { raise } from "./events.js";
import { tokens } from "./styles.js";

/** `<casement-approval-prompt>`: asks about the calls that a page's own agent makes, which have no View to ask in yet. */
class CasementApprovalPrompt extends CasementElement implements CasementApprovalPromptElement {
  @property({ attribute: "conversation-id" }) conversationId = "";

  #following?: { client: Client; id: string; stop?: () => void };

  override connectedCallback(): void {
    super.connectedCallback();
    this.requestUpdate();
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.#stop();
  }

  protected override updated(): void {
    if (this.#following?.client !== this.api || this.#following?.id !== this.conversationId) this.#follow();
  }

  #stop(): void {
    this.#following?.stop?.();
    this.#following = undefined;
  }

  async #follow(): Promise<void> {
    this.#stop();
    const { api: client, conversationId: id } = this;
    if (!client || !id || !this.isConnected) return;
    this.#following = { client, id };
    const following = this.#following;
    try {
      const [{ Seq }] = await Promise.all([
        client.call("DescribeConversationMessageList", { ConversationId: id, Limit: 1, OmitToolResults: true }),
        import("./approvals.js"),
      ]);
      if (following === this.#following)
        following.stop = client.follow(
          id,
          Seq,
          () => {},
          () => this.#follow(),
        );
    } catch (error) {
      const { code, message } = error as CasementError;
      raise(this, "casement-error", { code, message });
      if (code === "Unreachable") setTimeout(() => following === this.#following && this.#follow(), 3000);
    }
  }

  protected override render() {
    return html`<casement-approvals .client=${this.api} .conversationId=${this.conversationId} .locale=${this.locale} .skipViews=${true}></casement-approvals>`;
  }

  static override styles = tokens;
}

define("casement-approval-prompt", CasementApprovalPrompt);
