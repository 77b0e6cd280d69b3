import { html, nothing, type ReactiveController, type ReactiveControllerHost } from "lit";
import { errorNote } from "../chat/notes.js";
import type { Action, CasementError, Client, Reply, Request } from "../client/index.js";
import type { Text } from "./text.js";

type Owner = ReactiveControllerHost & { client?: Client };

/**
 * The reply to an action, asked for again whenever the request changes, and every `everyMs` if that is given.
 * Nothing is asked while `request` returns nothing.
 */
export class Remote<A extends Action> implements ReactiveController {
  /** Always the reply to the present request, so that nobody decides on what belongs to another. */
  reply?: Reply<A>;
  error?: CasementError;

  #asked?: string;
  #latest = 0;
  #timer?: number;

  constructor(
    private readonly owner: Owner,
    private readonly action: A,
    private readonly request: () => Request<A> | undefined,
    private readonly everyMs?: number,
  ) {
    owner.addController(this);
  }

  hostUpdate(): void {
    const asked = JSON.stringify(this.request());
    if (asked === this.#asked) return;
    this.#asked = asked;
    this.reply = this.error = undefined;
    this.refresh();
  }

  hostDisconnected(): void {
    this.#latest++;
    clearTimeout(this.#timer);
  }

  async refresh(): Promise<void> {
    const turn = ++this.#latest;
    clearTimeout(this.#timer);
    const request = this.request();
    if (!request) return;
    const outcome = await this.owner.client?.call(this.action, request).then(
      (reply) => ({ reply, error: undefined }),
      (error) => ({ error }),
    );
    if (turn !== this.#latest) return;
    Object.assign(this, outcome);
    this.owner.requestUpdate();
    if (this.everyMs) this.#timer = setTimeout(() => this.refresh(), this.everyMs);
  }

  /** Draws the last reply, under the error if asking again failed. */
  show(t: Text, draw: (reply: Reply<A>) => unknown) {
    const retry = html`<button class="button" @click=${() => this.refresh()}>${t.retry}</button>`;
    const waiting = this.error ? nothing : html`<p class="loading muted" role="status">${t.loading}</p>`;
    return html`${this.error ? errorNote(this.error.message, retry) : nothing}${this.reply ? draw(this.reply) : waiting}`;
  }
}

/** For a property that holds its parent's `Remote`, which stays the same object while its reply changes. */
export const always = { attribute: false, hasChanged: () => true };
