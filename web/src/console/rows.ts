import { css, html, nothing } from "lit";
import { copyButton } from "../chat/copy.js";
import type { Schema } from "../client/index.js";
import { clipped } from "../ui/clipped.js";
import { indentJson, revealInvisible } from "../ui/json.js";
import type { FilterName } from "./filters.js";
import { duration, inFull, toSecond } from "./format.js";
import { link } from "./route.js";
import { badge, type Tone } from "./section.js";
import type { Text } from "./text.js";

export type Row = Schema<"AuditRow">;

const DECISION_TONES: Record<Row["Decision"], Tone> = {
  allowed: "good",
  approved: "good",
  refused: "bad",
  denied: "bad",
  expired: "warn",
  noted: "plain",
};

const decision = ({ Decision }: Row, t: Text) => badge(t.words.Decision[Decision], DECISION_TONES[Decision]);

function outcome({ Outcome, DurationMs }: Row, t: Text, locale: string) {
  if (!Outcome) return nothing;
  return html`<span class=${Outcome === "ok" ? "" : "failure"}>${t.words.Outcome[Outcome]}</span>
    <span class="muted">${duration(locale, DurationMs ?? 0)}</span>`;
}

export function rowTable(rows: Row[], t: Text, locale: string, onOpen: (row: Row) => void) {
  const line = (row: Row) => html`<tr @click=${() => onOpen(row)}>
    <td class="when"><button class="muted" aria-haspopup="dialog">${toSecond(locale, row.Time)}</button></td>
    <td class="who">${row.User}</td>
    <td class="origin muted">${t.words.Origin[row.Origin]}</td>
    <td class="kind">${t.words.Kind[row.Kind]}</td>
    <td class="what">
      <code>${[row.PluginId, row.ToolName].filter(Boolean).join(" / ")}</code>
      <span class="muted">${revealInvisible(row.Detail || (row.Arguments === "{}" ? "" : row.Arguments))}</span>
    </td>
    <td class="decision">${decision(row, t)}</td>
    <td class="ending">${outcome(row, t, locale)}</td>
  </tr>`;
  const { fields } = t;
  return html`<div class="card rows"><table>
    <thead><tr>
      <th class="when">${t.time}</th><th class="who">${fields.User}</th><th class="origin">${fields.Origin}</th>
      <th class="kind">${fields.Kind}</th><th>${t.subject}</th><th class="decision">${fields.Decision}</th>
      <th class="ending">${fields.Outcome}</th>
    </tr></thead>
    <tbody>${rows.map(line)}</tbody>
  </table></div>`;
}

/** Everything that a row holds. Each name and id leads to the rows that share it. */
export function rowDetail(row: Row, t: Text, locale: string) {
  const fact = (label: string, value: unknown) => html`<dt class="muted">${label}</dt><dd>${value}</dd>`;
  const id = (label: string, value: string, route: Record<string, string>) =>
    value
      ? fact(label, html`${link(route, html`<code>${revealInvisible(value)}</code>`)}${copyButton(value, t)}`)
      : nothing;
  const filter = (name: FilterName & keyof Row) =>
    id(t.fields[name], String(row[name]), { page: "audit", [name]: String(row[name]) });
  return html`<dl>
      ${fact(t.time, inFull(locale, row.Time))}
      ${filter("User")}
      ${fact(t.fields.Origin, t.words.Origin[row.Origin])}
      ${filter("PluginId")} ${filter("ToolName")}
      ${fact(t.fields.Decision, decision(row, t))}
      ${row.Detail ? fact(t.details, revealInvisible(row.Detail)) : nothing}
      ${row.Outcome ? fact(t.fields.Outcome, outcome(row, t, locale)) : nothing}
      ${filter("CorrelationId")} ${filter("ConversationId")} ${filter("ThreadId")}
      ${id(t.fields.TemplateHash, row.TemplateHash, { page: "templates", version: row.TemplateHash })}
    </dl>
    ${row.Arguments ? html`<h3 class="muted">${t.argumentsLabel}</h3>${clipped(row.Arguments, readable, locale)}` : nothing}`;
}

/** Arguments that were cut short end in a note, which is not JSON and keeps its spaces. */
function readable(kept: string): string {
  const note = kept.search(/… \(\d+ bytes, sha256 \w+\)$/);
  return note < 0 ? indentJson(kept) : indentJson(kept.slice(0, note)) + kept.slice(note);
}

export const rowStyles = css`
  .rows { overflow: hidden; }
  .rows table { font-size: 0.9em; font-variant-numeric: tabular-nums; }
  .rows tbody tr { cursor: pointer; }
  .rows tbody tr:hover { background: var(--surface); }
  .rows td { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
  .rows code { font-size: 0.93em; }
  .what span { margin-left: 4px; unicode-bidi: isolate; }
  th.when { width: 144px; }
  th.who { width: 11%; }
  th.origin { width: 68px; }
  th.kind { width: 88px; }
  th.decision { width: 96px; }
  th.ending { width: 144px; }
  .failure { color: var(--danger); }
  dialog { width: 700px; }
  dl { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: 6px 20px; margin: 6px 0 0; font-size: 0.93em; }
  dd { display: flex; align-items: baseline; gap: 6px; margin: 0; }
  dd code { font-size: 0.93em; }
  dd .copy { align-self: start; width: 24px; height: 24px; margin-block: -1px; font-size: 0.85em; }
  dialog h3 { margin: 12px 0 6px; font-size: 0.93em; font-weight: 400; }
  @media (width < 1100px) { .rows .origin { display: none; } }
  @media (width < 720px) {
    .rows thead { display: none; }
    .rows tbody tr { display: grid; grid-template-columns: auto minmax(0, 1fr) auto; align-items: baseline; gap: 2px 8px; padding: 10px 12px; }
    .rows tbody tr:first-child { border: 0; }
    .rows tr > td { padding: 0; }
    td.kind { grid-area: 1 / 1; font-weight: 500; }
    td.who { grid-area: 1 / 2; }
    td.decision { grid-area: 1 / 3; text-align: end; }
    td.what { grid-area: 2 / 1 / 3 / 4; }
    td.when { grid-area: 3 / 1 / 4 / 3; }
    td.ending { grid-area: 3 / 3; text-align: end; }
    .rows td.when { overflow: visible; }
    dl { column-gap: 12px; }
  }
`;
