import { css, html, nothing } from "lit";
import type { Schema } from "../client/index.js";
import type { Catalog } from "./catalog.js";
import { icon, SPINNER, WARNING } from "./icons.js";
import { noModelNote } from "./notes.js";
import type { Strings } from "./strings.js";

function pluginNote({ PluginId, Health }: Schema<"PluginSummary">, t: Strings, onDetails: () => void) {
  if (Health.State === "ready") return nothing;
  if (Health.State === "connecting") {
    return html`<div class="note spin muted">${icon(SPINNER)}<div>${t.pluginConnecting(PluginId)}</div></div>`;
  }
  return html`<div class="note error">
    ${icon(WARNING)}
    <div><strong>${t.pluginFailed(PluginId)}</strong>${Health.Error}</div>
    <button class="button" aria-haspopup="dialog" @click=${onDetails}>${t.details}</button>
  </div>`;
}

/** What an empty conversation shows: the apps, and anything that stands in the way of using them or the model. */
export function welcome(
  { session, plugins, unconnected }: Catalog,
  launcher: unknown,
  t: Strings,
  onDetails: () => void,
) {
  const usable = plugins.filter((plugin) => !unconnected.some(({ PluginId }) => PluginId === plugin.PluginId));
  return html`<div class="welcome">
    <div>
      <h2>${t.greeting}</h2>
      <p class="muted lead">${session?.Model ? t.askOrOpen : nothing}</p>
      ${launcher}
      ${usable.map((plugin) => pluginNote(plugin, t, onDetails))}
      ${session && !session.Model ? noModelNote(t) : nothing}
    </div>
  </div>`;
}

export const welcomeStyles = css`
  .welcome { overflow-y: auto; scrollbar-gutter: var(--scrollbar); }
  .welcome > div { display: grid; grid-template-columns: minmax(0, 1fr); gap: 10px; max-width: var(--column); margin: 0 auto; padding: min(12vh, 10vw) var(--gutter) 20px; }
  .welcome h2 { font-size: min(1.75em, 5.8vw); line-height: 1.2; letter-spacing: -0.02em; }
  .lead { margin: -4px 0 10px; }
  .note strong { font-weight: 600; }
`;
