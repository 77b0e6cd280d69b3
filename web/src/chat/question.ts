import { css, html, nothing } from "lit";
import { property, state } from "lit/decorators.js";
import type { Client, Schema } from "../client/index.js";
import { define, StyledElement } from "../ui/element.js";
import { raise } from "../ui/events.js";
import "./connect.js";
import "./form.js";
import { errorNote } from "./notes.js";
import { type Strings, strings } from "./strings.js";
import { common } from "./styles.js";

/** What a running call asks of its user: a form, a visit to an address, or an account. It is never reused for another. */
export class Question extends StyledElement {
  @property({ attribute: false }) client!: Client;
  @property({ attribute: false }) input!: Schema<"Input">;
  /** Until it is armed, it can only be declined. */
  @property({ attribute: false }) armed = false;
  @property({ attribute: false }) locale = "en";

  @state() private error = "";

  #resolve(Decision: Schema<"InputDecision">, Content?: string): Promise<unknown> {
    return this.client.call("ResolveInput", { InputId: this.input.InputId, Decision, Content });
  }

  #button(label: string, decision: Schema<"InputDecision">) {
    const decide = () =>
      this.#resolve(decision).catch((error: Error) => {
        this.error = error.message;
      });
    return html`<button class="button" ?disabled=${decision === "accept" && !this.armed} @click=${decide}>${label}</button>`;
  }

  /** The address is shown as the browser reads it, so a look-alike host appears in Punycode. */
  #visit({ href, host }: URL, t: Strings) {
    const visit = () => {
      const detail = { url: href, threadId: this.input.ThreadId ?? undefined, gesture: true };
      if (raise(this, "casement-link", detail)) open(href, "_blank", "noopener,noreferrer");
    };
    return html`
      <pre tabindex="0">${href}</pre>
      <div class="actions">
        ${this.#button(t.decline, "decline")}${this.#button(t.done, "accept")}
        <button class="button primary" ?disabled=${!this.armed} @click=${visit}>${t.openHost(host)}</button>
      </div>`;
  }

  #body(t: Strings) {
    const { Question: question, PluginId } = this.input;
    if (question.Type === "form") {
      return html`<casement-form .schema=${question.Schema} .description=${question.Text} .action=${t.submit} .t=${t}
        .disabled=${!this.armed} .onSubmit=${(json: string) => this.#resolve("accept", json)}>
        ${this.#button(t.decline, "decline")}
      </casement-form>`;
    }
    const text = html`<p dir="auto">${question.Text}</p>`;
    if (question.Type === "url") return html`${text}${this.#visit(new URL(question.Url), t)}`;
    return html`${text}
      <casement-connect .client=${this.client} .pluginId=${PluginId} .kind=${question.Kind} .t=${t} .disabled=${!this.armed}>
        ${this.#button(t.notNow, "decline")}
      </casement-connect>`;
  }

  protected override render() {
    return html`${this.#body(strings(this.locale))}${this.error ? errorNote(this.error) : nothing}`;
  }

  static override styles = [
    common,
    css`
      :host { display: grid; grid-template-columns: minmax(0, 1fr); gap: 10px; }
      p { white-space: pre-line; }
      pre { max-height: 120px; padding: 8px 12px; overflow: auto; border-radius: 8px; background: var(--surface); }
      .actions { display: flex; flex-wrap: wrap; justify-content: end; gap: 8px; }
      .actions .button { max-width: 100%; }
    `,
  ];
}

define("casement-question", Question);
