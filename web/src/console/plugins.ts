import { css, html, nothing, type PropertyValues } from "lit";
import { property, state } from "lit/decorators.js";
import { repeat } from "lit/directives/repeat.js";
import { errorNote } from "../chat/notes.js";
import type { CasementError, Schema } from "../client/index.js";
import { define } from "../ui/element.js";
import { icon, PLUG, WARNING } from "./icons.js";
import { Remote } from "./remote.js";
import { link } from "./route.js";
import { badge, empty, heading, Section, type Tone } from "./section.js";
import { sectionStyles } from "./styles.js";

const HEALTH_POLL_MS = 5000;
/** A longer list starts folded, so that it does not push the other plugins out of sight. */
const MOST_TOOLS_UNFOLDED = 12;
/** A longer description shows one line until it is opened. */
const LONG_DESCRIPTION = 120;

const STATE_TONES: Record<Schema<"PluginState">, Tone> = { ready: "good", connecting: "warn", failed: "bad" };
const RULE_TONES: Record<Schema<"ToolRule">, Tone> = {
  runs: "good",
  asks: "warn",
  second_person: "warn",
  denied: "bad",
  hidden: "plain",
};

class Plugins extends Section {
  #list = new Remote(this, "DescribePluginSummaryList", () => ({}), HEALTH_POLL_MS);

  @state() private outcome = "";
  @state() private error = "";

  async #reload(): Promise<void> {
    const { t } = this;
    this.outcome = this.error = "";
    try {
      const reply = await this.client.call("ReloadPlugins", {});
      const kinds = (Object.keys(t.reloaded) as (keyof typeof reply)[]).filter((kind) => reply[kind].length);
      const changes = kinds.map((kind) => `${t.reloaded[kind]}: ${reply[kind].join(", ")}`);
      this.outcome = changes.join(" · ") || t.reloadedSame;
    } catch (thrown) {
      this.error = (thrown as CasementError).message;
    }
    await this.#list.refresh();
  }

  protected override render() {
    const { t } = this;
    const card = (plugin: Schema<"PluginSummary">) =>
      html`<casement-plugin .client=${this.client} .locale=${this.locale} .plugin=${plugin}></casement-plugin>`;
    const reload = html`<button class="button" title=${t.reloadHint} @click=${this.#reload}>${t.reloadPlugins}</button>`;
    return html`${heading(t.pages.plugins, t.pluginsLead, reload)}
      <p class="outcome" role="status">${this.outcome || nothing}</p>
      ${this.error ? errorNote(this.error) : nothing}
      ${this.#list.show(t, ({ PluginList }) =>
        PluginList.length
          ? repeat(PluginList, ({ PluginId }) => PluginId, card)
          : empty(PLUG, t.noPlugins, t.addPlugin),
      )}`;
  }

  static override styles = sectionStyles;
}

/** One plugin: its health, and what happens when each of its tools is called. */
class PluginCard extends Section {
  @property({ attribute: false }) plugin!: Schema<"PluginSummary">;

  @state() private unfolded?: boolean;

  #details = new Remote(this, "DescribePlugin", () => (this.#open ? { PluginId: this.plugin.PluginId } : undefined));

  get #open(): boolean {
    const count = this.plugin.Statistics.ToolCount;
    return count > 0 && (this.unfolded ?? count <= MOST_TOOLS_UNFOLDED);
  }

  protected override updated(changed: PropertyValues): void {
    if (changed.get("plugin")) this.#details.refresh();
  }

  #onToggle({ newState }: ToggleEvent): void {
    this.unfolded = newState === "open";
  }

  #tool({ Name, Description, ToolConfig, Rules }: Schema<"PluginTool">) {
    const { t } = this;
    return html`<tr>
      <th scope="row">
        <div class="line"><code>${Name}</code>${ToolConfig.MCPToolConfig.SupportsApps ? badge(t.opensView) : nothing}</div>
        ${Description.length > LONG_DESCRIPTION ? html`<details class="description"><summary>${Description}</summary></details>` : html`<p class="muted small">${Description}</p>`}
      </th>
      ${[Rules.View, Rules.Model].map((rule) => html`<td>${badge(t.rules[rule], RULE_TONES[rule])}</td>`)}
    </tr>`;
  }

  #tools() {
    const { t } = this;
    return this.#details.show(
      t,
      ({ Plugin }) => html`<table>
        <thead><tr><th>${t.fields.ToolName}</th><th class="rule">${t.whenView}</th><th class="rule">${t.whenModel}</th></tr></thead>
        <tbody>${Plugin.ToolList.map((tool) => this.#tool(tool))}</tbody>
      </table>`,
    );
  }

  protected override render() {
    const { t } = this;
    const { PluginId, Profile, Health, Statistics } = this.plugin;
    const facts = [
      Profile.Name !== PluginId && Profile.Name,
      Health.ProtocolVersion && `MCP ${Health.ProtocolVersion}`,
    ];
    const note = (words: string, look = "") =>
      html`<div class="note ${look}">${icon(WARNING)}<div>${words}</div></div>`;
    const stderr = html`<details ?open=${Health.State === "failed"}>
      <summary>${t.stderr}</summary><pre tabindex="0">${Health.Stderr.join("\n")}</pre>
    </details>`;
    const tools = html`<details class="tools" ?open=${this.#open} @toggle=${this.#onToggle}>
      <summary>${t.toolCount(Statistics.ToolCount)}</summary>${this.#open ? this.#tools() : nothing}
    </details>`;
    return html`<section class="card" aria-labelledby="name">
      <div class="padded">
        <div class="line">
          <h2 id="name">${PluginId}</h2>
          ${badge(t.pluginState[Health.State], STATE_TONES[Health.State])}
          <span class="muted small facts">${facts.filter(Boolean).join(" · ")}</span>
          ${link({ page: "audit", PluginId }, t.activity, { look: "end small" })}
        </div>
        ${Health.Error ? note(Health.Error, "error") : nothing}
        ${Health.Warnings.map((warning) => note(warning))}
        ${Health.Stderr.length ? stderr : nothing}
      </div>
      ${Statistics.ToolCount ? tools : nothing}
    </section>`;
  }

  static override styles = [
    sectionStyles,
    css`
      h2 { font-size: 1.08em; }
      /* A reversed column starts scrolled to its end, where the newest lines are. */
      pre[tabindex] { display: flex; flex-direction: column-reverse; max-height: 140px; margin-top: 6px; }
      .description:not([open]) summary { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
      .tools > summary { margin: -8px 16px 10px; }
      .tools[open] > summary { margin-bottom: 0; }
      .rule { width: 190px; }
      @media (width < 640px) {
        .rule { width: 27%; }
        th, td { padding-inline: 4px; }
        td .badge { border-radius: 10px; white-space: normal; overflow-wrap: normal; }
      }
    `,
  ];
}

define("casement-plugins", Plugins);
define("casement-plugin", PluginCard);
