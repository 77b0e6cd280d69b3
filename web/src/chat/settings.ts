import { css, html, nothing } from "lit";
import { property, state } from "lit/decorators.js";
import type { Client, Reply, Schema } from "../client/index.js";
import { define, StyledElement } from "../ui/element.js";
import "./connect.js";
import { errorNote } from "./notes.js";
import type { Strings } from "./strings.js";
import { common } from "./styles.js";

/** Who is signed in, how each plugin is doing, which accounts are connected, and which tools no longer ask. */
export class Settings extends StyledElement {
  @property({ attribute: false }) client!: Client;
  @property({ attribute: false }) session?: Reply<"DescribeSession">;
  @property({ attribute: false }) plugins: Schema<"PluginSummary">[] = [];
  @property({ attribute: false }) connections: Schema<"Connection">[] = [];
  @property({ attribute: false }) t!: Strings;

  @state() private grants?: Schema<"Grant">[];
  @state() private error = "";

  protected override firstUpdated(): void {
    this.#readGrants();
  }

  async #readGrants(revoked?: Schema<"Grant">): Promise<void> {
    try {
      if (revoked) await this.client.call("DeleteGrant", { PluginId: revoked.PluginId, ToolName: revoked.ToolName });
      this.grants = (await this.client.call("DescribeGrantList", {})).GrantList;
      this.error = "";
    } catch (error) {
      this.error = (error as Error).message;
    }
  }

  #plugin({ PluginId, Statistics, Health }: Schema<"PluginSummary">) {
    const { t } = this;
    const waits = this.connections.some((connection) => connection.PluginId === PluginId && !connection.Connected);
    const state = waits ? undefined : Health.State;
    const facts = [state ? t.pluginState[state] : t.notConnected];
    if (state === "ready") facts.push(t.toolCount(Statistics.ToolCount));
    if (Health.ProtocolVersion) facts.push(`MCP ${Health.ProtocolVersion}`);
    const stderr = html`<details ?open=${Health.State === "failed"}>
      <summary class="muted small">${t.stderr}</summary><pre tabindex="0">${Health.Stderr.join("\n")}</pre>
    </details>`;
    return html`<li>
      <div class="line"><span class="dot ${state}"></span><span class="ellipsis">${PluginId}</span><span class="muted small">${facts.join(" · ")}</span></div>
      ${Health.Error ? html`<p class="problem small">${Health.Error}</p>` : nothing}
      ${Health.Warnings.map((warning) => html`<p class="muted small">${warning}</p>`)}
      ${Health.Stderr.length ? stderr : nothing}
    </li>`;
  }

  #connection({ PluginId, Kind, Connected }: Schema<"Connection">) {
    const { t, client } = this;
    const remove = () =>
      client.call("DeleteConnection", { PluginId }).catch((error: Error) => {
        this.error = error.message;
      });
    const action = Connected
      ? html`<button class="button" @click=${remove}>${t.remove}</button>`
      : html`<casement-connect .client=${client} .pluginId=${PluginId} .kind=${Kind} .t=${t}></casement-connect>`;
    return html`<div class="line wrap" role="group" aria-label=${PluginId}>
      <span>${PluginId}</span><span class="muted small">${Connected ? t.connected : t.notConnected}</span>${action}
    </div>`;
  }

  #grant(grant: Schema<"Grant">, index: number) {
    return html`<li class="line">
      <code class="ellipsis" id="grant-${index}">${grant.PluginId} / ${grant.ToolName}</code>
      <button class="button" aria-describedby="grant-${index}" @click=${() => this.#readGrants(grant)}>${this.t.revoke}</button>
    </li>`;
  }

  protected override render() {
    const { t, session, plugins, grants } = this;
    const consoleLink = html`<a href="${this.client.server}/console" target="_blank" rel="noopener">${t.console}</a>`;
    return html`
      <p class="line"><span>${t.account}</span><span class="muted ellipsis">${session?.UserId}</span></p>
      <p class="line"><span>${t.model}</span><span class="muted ellipsis">${session?.Model ?? t.none}</span></p>
      <slot></slot>
      <h3>${t.plugins}</h3>
      ${plugins.length ? html`<ul>${plugins.map((plugin) => this.#plugin(plugin))}</ul>` : html`<p class="muted small">${t.noPlugins}</p>`}
      ${this.connections.length ? html`<h3>${t.connections}</h3>` : nothing}
      ${this.connections.map((connection) => this.#connection(connection))}
      <h3>${t.grants}</h3>
      ${grants?.length ? html`<ul>${grants.map((grant, index) => this.#grant(grant, index))}</ul>` : html`<p class="muted small">${t.noGrants}</p>`}
      ${this.error ? errorNote(this.error) : nothing}
      <footer class="line small"><span class="muted">Casement ${session?.Version}</span>${session?.Admin || session?.Approver ? consoleLink : nothing}</footer>`;
  }

  static override styles = [
    common,
    css`
      :host { overflow-wrap: anywhere; }
      h3, footer { margin: 14px 0 4px; padding-top: 14px; border-top: 1px solid var(--border); }
      footer { margin-bottom: -8px; }
      ul { margin: 0; padding: 0; list-style: none; }
      .line { display: flex; align-items: center; gap: 8px; min-height: 38px; }
      .line > :last-child:not(:first-child) { margin-left: auto; }
      .wrap { flex-wrap: wrap; padding: 2px 0; }
      .dot { flex: none; width: 8px; height: 8px; border-radius: 50%; background: var(--warning); }
      .ready { background: var(--success); }
      .failed { background: var(--danger); }
      li > p, details { margin: 0 0 4px 16px; }
      .problem { color: var(--danger); }
      summary { cursor: pointer; }
      pre { max-height: 180px; margin-top: 4px; padding: 8px 10px; overflow: auto; border-radius: 8px; background: var(--surface); font-size: 0.8em; }
    `,
  ];
}

define("casement-settings", Settings);
