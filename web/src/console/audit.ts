import { css, html, nothing, type PropertyValues } from "lit";
import { property, query, state } from "lit/decorators.js";
import { dialog } from "../chat/dialog.js";
import { errorNote } from "../chat/notes.js";
import type { Schema } from "../client/index.js";
import { saveFile } from "../ui/download.js";
import { define } from "../ui/element.js";
import "./chart.js";
import type { Chart } from "./chart.js";
import { type Filter, fillForm, filterForm, filterIn, filterStyles } from "./filters.js";
import { DOWNLOAD, icon, LIST, SPINNER } from "./icons.js";
import { Remote } from "./remote.js";
import { go, type Route, routeIn } from "./route.js";
import { type Row, rowDetail, rowStyles, rowTable } from "./rows.js";
import { empty, heading, Section } from "./section.js";
import { sectionStyles } from "./styles.js";

type Format = Schema<"ExportFormat">;

const PAGE_ROWS = 50;
const FORMATS: [Format, string][] = [
  ["jsonl", "JSON Lines"],
  ["csv", "CSV"],
];

/** Searches the audit log, newest first, and exports what matches. */
class Audit extends Section {
  /** The address's query, which holds the filter. */
  @property({ attribute: false }) search = "";

  /** Where each page after the first begins, up to the one that is shown. */
  @state() private cursors: number[] = [];
  @state() private opened?: Row;
  @state() private exporting?: Format;
  @state() private error = "";
  @query("casement-chart") private chart?: Chart;
  @query("form") private form!: HTMLFormElement;
  @query(".results") private results?: HTMLElement;

  #page = new Remote(this, "DescribeAuditList", () => ({
    Filter: this.#filter,
    BeforeSeq: this.cursors.at(-1),
    Limit: PAGE_ROWS,
  }));

  get #filter(): Filter {
    return filterIn(routeIn(this.search));
  }

  protected override willUpdate(changed: PropertyValues): void {
    if (!changed.has("search")) return;
    this.cursors = [];
    this.opened = undefined;
  }

  protected override updated(changed: PropertyValues): void {
    if (changed.has("search")) fillForm(this.form, this.#filter);
  }

  /** Searching for the same thing again brings in the rows that have been written since. */
  #search(route: Route): void {
    const before = location.search;
    go(route);
    if (location.search !== before) return;
    this.cursors = [];
    this.#page.refresh();
    this.chart?.refresh();
  }

  #narrowToTime = (since: number, until: number) =>
    go({ ...routeIn(this.search), Since: new Date(since).toJSON(), Until: new Date(until).toJSON() });

  #turnTo(cursors: number[]): void {
    this.cursors = cursors;
    this.results?.focus({ preventScroll: true });
    this.results?.scrollIntoView();
  }

  #open(row?: Row): void {
    this.opened = row;
  }

  async #export(format: Format): Promise<void> {
    if (this.exporting) return;
    this.exporting = format;
    this.error = "";
    try {
      const response = await this.client.exportAudit({ Filter: this.#filter, Format: format });
      saveFile(document, await response.blob(), `casement-audit-${new Date().toJSON().slice(0, 10)}.${format}`);
    } catch (error) {
      this.error = this.t.exportFailed((error as Error).message);
    }
    this.exporting = undefined;
  }

  #exportButton([format, name]: [Format, string]) {
    const busy = this.exporting === format;
    return html`<button class="button ${busy ? "spin" : ""}" aria-label=${this.t.exportAs(name)} title=${this.t.exportHint}
      aria-disabled=${!!this.exporting} @click=${() => this.#export(format)}>${icon(busy ? SPINNER : DOWNLOAD)}${name}</button>`;
  }

  #results({ AuditList, HasMore }: Schema<"DescribeAuditListReply">) {
    const { t, cursors } = this;
    const last = AuditList.at(-1);
    if (!last && !cursors.length) {
      const filtered = Object.keys(this.#filter).length > 0;
      return filtered ? empty(LIST, t.noMatchingRows, t.matchExactly) : empty(LIST, t.noRows, t.noRowsHint);
    }
    const skipped = cursors.length * PAGE_ROWS;
    return html`${rowTable(AuditList, t, this.locale, (row) => this.#open(row))}
      <div class="actions">
        <span class="muted small" role="status">${t.showing(skipped + 1, skipped + AuditList.length)}</span>
        <button class="button end" ?disabled=${!cursors.length} @click=${() => this.#turnTo(cursors.slice(0, -1))}>${t.newer}</button>
        <button class="button" ?disabled=${!HasMore} @click=${() => last && this.#turnTo([...cursors, last.Seq])}>${t.older}</button>
      </div>`;
  }

  #detail(row: Row) {
    const { t } = this;
    const title = t.rowTitle(t.words.Kind[row.Kind], row.Seq);
    return dialog(title, rowDetail(row, t, this.locale), t, () => this.#open());
  }

  protected override render() {
    const { t } = this;
    const exports = FORMATS.map((format) => this.#exportButton(format));
    return html`${heading(t.pages.audit, t.auditLead, exports)}
      ${this.error ? errorNote(this.error) : nothing}
      <casement-chart .client=${this.client} .locale=${this.locale} .onPick=${this.#narrowToTime}></casement-chart>
      ${filterForm(this.#filter, t, (route) => this.#search(route))}
      <div class="results" tabindex="-1">${this.#page.show(t, (reply) => this.#results(reply))}</div>
      ${this.opened ? this.#detail(this.opened) : nothing}`;
  }

  static override styles = [
    sectionStyles,
    filterStyles,
    rowStyles,
    css`
      .results { display: grid; grid-template-columns: minmax(0, 1fr); align-content: start; gap: 12px; outline: none; scroll-margin: 16px; }
      .results:has(.loading) { min-height: 100dvh; }
    `,
  ];
}

define("casement-audit", Audit);
