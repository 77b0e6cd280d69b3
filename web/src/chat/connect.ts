import { css, html, nothing } from "lit";
import { property, state } from "lit/decorators.js";
import type { Client, Schema } from "../client/index.js";
import { type Handover, READY } from "../connect/handover.js";
import { define, StyledElement } from "../ui/element.js";
import type { Strings } from "./strings.js";
import { common } from "./styles.js";

/** Connects the user's account at a plugin, by API key or in a window. Its children go beside its button. */
export class Connect extends StyledElement {
  @property({ attribute: false }) client!: Client;
  @property({ attribute: false }) pluginId!: string;
  @property({ attribute: false }) kind!: Schema<"ConnectionKind">;
  @property({ attribute: false }) disabled = false;
  @property({ attribute: false }) t!: Strings;

  @state() private error = "";

  #authorize(): void {
    const { client, pluginId } = this;
    const { origin } = new URL(client.server);
    const popup = open(`${client.server}/connect`, "_blank", "popup,width=520,height=700");
    this.error = popup ? "" : this.t.popupBlocked;
    if (!popup) return;
    const handOver = async (event: MessageEvent) => {
      if (event.source !== popup || event.origin !== origin || event.data !== READY) return;
      removeEventListener("message", handOver);
      popup.postMessage({ token: await client.bearer(), pluginId } satisfies Handover, origin);
    };
    addEventListener("message", handOver);
  }

  async #submit(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    if (this.kind === "oauth") return this.#authorize();
    const form = event.target as HTMLFormElement;
    try {
      await this.client.call("CreateConnection", {
        PluginId: this.pluginId,
        ApiKey: `${new FormData(form).get("key")}`.trim(),
      });
      form.reset();
      this.error = "";
    } catch (error) {
      this.error = (error as Error).message;
    }
  }

  protected override render() {
    const { t } = this;
    const key = html`<input class="field" name="key" type="password" required autocomplete="off" aria-label=${t.apiKey} placeholder=${t.apiKey}>`;
    return html`
      <form @submit=${this.#submit}>
        ${this.kind === "api_key" ? key : nothing}
        <slot></slot>
        <button class="button primary" ?disabled=${this.disabled}>${t.connect}</button>
      </form>
      ${this.error ? html`<p class="small" role="alert">${this.error}</p>` : nothing}`;
  }

  static override styles = [
    common,
    css`
      form { display: flex; justify-content: end; gap: 8px; }
      .field { min-width: 0; min-height: 34px; padding-block: 0; }
      p { margin-top: 6px; color: var(--danger); }
    `,
  ];
}

define("casement-connect", Connect);
