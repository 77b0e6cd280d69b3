import { css, html, nothing, type PropertyValues } from "lit";
import { property, state } from "lit/decorators.js";
import { repeat } from "lit/directives/repeat.js";
import type { Client, Schema } from "../client/index.js";
import { define, StyledElement } from "../ui/element.js";
import "./connect.js";
import { argumentsOf } from "./fields.js";
import { icon, SLIDERS } from "./icons.js";
import { likeliest } from "./recent.js";
import type { Strings } from "./strings.js";
import { common } from "./styles.js";

type App = Schema<"ToolDescription">;

/** With more apps than this there is a search box, and the rest are found through it or "Show more". */
const SHOWN = 24;
/** A pointer or the focus that only passes over an app does not start it. */
const DWELL_MS = 60;

/** A button for each app, and one for each plugin that waits for the user to connect. */
class Launcher extends StyledElement {
  @property({ attribute: false }) client!: Client;
  @property({ attribute: false }) apps?: App[];
  @property({ attribute: false }) unconnected: Schema<"Connection">[] = [];
  @property({ attribute: false }) t!: Strings;
  @property({ attribute: false }) onLaunch!: (app: App, withForm: boolean) => void;
  /** Hears of the app that the person is likely to open next. */
  @property({ attribute: false }) onLikely!: (app: App) => void;

  @state() private keyword = "";
  @state() private limit = SHOWN;

  #dwelling?: number;

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.#leave();
  }

  protected override updated(changed: PropertyValues): void {
    const likely = changed.has("apps") && !changed.get("apps")?.length && likeliest(this.apps ?? []);
    // The launcher is drawn first.
    if (likely) this.#dwell(likely, 0);
  }

  #dwell(app: App, ms = DWELL_MS): void {
    this.#leave();
    this.#dwelling = setTimeout(() => this.onLikely(app), ms);
  }

  #leave(): void {
    clearTimeout(this.#dwelling);
  }

  #launch(app: App, withForm: boolean): void {
    this.#leave();
    this.onLaunch(app, withForm);
  }

  #card(app: App, index: number) {
    const takes = app.Entrypoints.length ? "none" : argumentsOf(app.InputSchema);
    const dwell = () => this.#dwell(app);
    const options = html`<button class="icon-button" title=${this.t.setArguments} aria-describedby="title-${index}"
      @click=${() => this.#launch(app, true)}>${icon(SLIDERS)}</button>`;
    return html`<li @pointerenter=${dwell} @focusin=${dwell} @pointerleave=${this.#leave} @pointerdown=${() => this.onLikely(app)}>
      <span class="badge" aria-hidden="true" data-letter=${[...app.Title][0] ?? ""}></span>
      <button class="title ellipsis" id="title-${index}" aria-describedby="about-${index}"
        @click=${() => this.#launch(app, takes === "required")}>${app.Title}</button>
      <span class="about muted small" id="about-${index}">${app.PluginId}${app.Description && ` · ${app.Description.slice(0, 300)}`}</span>
      ${takes === "optional" ? options : nothing}
    </li>`;
  }

  #onSearch(event: Event): void {
    this.keyword = (event.target as HTMLInputElement).value.trim().toLowerCase();
  }

  #showMore(): void {
    this.limit *= 4;
  }

  #offer({ PluginId, Kind }: Schema<"Connection">) {
    const label = this.t.needsAccount(PluginId);
    return html`<div class="offer" role="group" aria-label=${label}>
      <span>${label}</span>
      <casement-connect .client=${this.client} .pluginId=${PluginId} .kind=${Kind} .t=${this.t}></casement-connect>
    </div>`;
  }

  protected override render() {
    return html`${this.#apps()}${repeat(
      this.unconnected,
      ({ PluginId }) => PluginId,
      (connection) => this.#offer(connection),
    )}`;
  }

  #apps() {
    const { t, apps } = this;
    if (!apps || (!apps.length && this.unconnected.length)) return nothing;
    if (!apps.length) {
      return html`<div class="note"><div>${t.noApps}<pre>casement serve --mcp NAME=URL_OR_COMMAND${"\n"}casement serve --demo</pre></div></div>`;
    }
    const found = apps.filter((app) =>
      `${app.Title} ${app.PluginId} ${app.Description}`.toLowerCase().includes(this.keyword),
    );
    return html`
      <input class="field" type="search" aria-label=${t.apps} placeholder=${t.search} ?hidden=${apps.length <= SHOWN} @input=${this.#onSearch}>
      <ul aria-label=${t.apps}>${found.slice(0, this.limit).map((app, index) => this.#card(app, index))}</ul>
      <button class="button" ?hidden=${found.length <= this.limit} @click=${this.#showMore}>${t.showMore}</button>`;
  }

  static override styles = [
    common,
    css`
      :host { display: grid; gap: 10px; }
      ul { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(250px, 100%), 1fr)); gap: 10px; margin: 0; padding: 0; list-style: none; }
      li {
        position: relative;
        display: grid;
        grid-template-columns: auto minmax(0, 1fr);
        align-content: start;
        column-gap: 12px;
        padding: 14px;
        border: 1px solid var(--border);
        border-radius: var(--radius);
      }
      li:hover { background: var(--surface); }
      .badge {
        display: grid;
        grid-row: span 2;
        place-items: center;
        width: 38px;
        height: 38px;
        border-radius: calc(var(--radius) * 0.8);
        background: color-mix(in srgb, var(--accent) 13%, transparent);
        color: var(--accent);
        font-weight: 600;
        text-transform: uppercase;
      }
      .badge::before { content: attr(data-letter); }
      .title { padding-right: 24px; outline: none; font-weight: 600; line-height: 1.35; text-align: start; }
      /* The title names the button, and the whole card is its target. */
      .title::after { content: ""; position: absolute; inset: -1px; border-radius: var(--radius); }
      .title:focus-visible::after { outline: 2px solid var(--accent); outline-offset: 1px; }
      .about { display: -webkit-box; overflow: hidden; overflow-wrap: anywhere; -webkit-box-orient: vertical; -webkit-line-clamp: 2; }
      .offer { display: flex; flex-wrap: wrap; align-items: center; gap: 8px 12px; padding: 12px 14px; border: 1px dashed var(--border); border-radius: var(--radius); }
      .offer span { flex: 1 1 200px; }
      .icon-button { position: absolute; top: 6px; right: 6px; }
    `,
  ];
}

define("casement-launcher", Launcher);
