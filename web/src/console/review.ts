import { css, html, nothing, type PropertyValues } from "lit";
import { property, query, state } from "lit/decorators.js";
import { dialog } from "../chat/dialog.js";
import { errorNote } from "../chat/notes.js";
import type { Schema } from "../client/index.js";
import { define } from "../ui/element.js";
import { revealInvisible } from "../ui/json.js";
import { inFull, shortHash, size, toMinute } from "./format.js";
import { CHECK, CHEVRON, icon, LAYERS, WARNING } from "./icons.js";
import { always, Remote } from "./remote.js";
import { go, link } from "./route.js";
import { empty, heading, options, Section } from "./section.js";
import { sectionStyles } from "./styles.js";
import { hasView, noneServes, sameTemplate, type Version, versionBadges } from "./versions.js";

type Decision = Schema<"TemplateDecision">;

/** Laying out a whole bundle would freeze the page, so the rest waits for a click. */
const FIRST_CHARACTERS = 20_000;

/** One element for each run of added, removed or unchanged lines, so that a long diff makes few of them. */
function runs(diff: string) {
  return diff.match(/(?:\+[^\n]*\n?)+|(?:-[^\n]*\n?)+|(?: [^\n]*\n?)+|[^\n]+\n?/g)?.map((run) => {
    const lines = revealInvisible(run);
    if (run.startsWith("+")) return html`<ins class="good">${lines}</ins>`;
    if (run.startsWith("-")) return html`<del class="bad">${lines}</del>`;
    return html`<span class=${run.startsWith(" ") ? "" : "hunk"}>${lines}</span>`;
  });
}

/** One version of a template: what it changes, widened rights first, and the decisions about it. */
class Review extends Section {
  @property(always) list!: Remote<"DescribeTemplateList">;
  @property({ attribute: false }) hash = "";
  /** Empty for the server's choice, which is the version approved last. */
  @property({ attribute: false }) baseHash = "";

  @state() private confirming?: "rollback" | "revoke";
  @state() private deciding = false;
  @state() private decided = false;
  @state() private error = "";
  @state() private whole = false;
  @query(".outcome") private outcome?: HTMLElement;

  #diff = new Remote(this, "DescribeTemplateDiff", () => ({ Hash: this.hash, BaseHash: this.baseHash || undefined }));

  protected override willUpdate(changed: PropertyValues): void {
    if (!changed.has("hash")) return;
    this.decided = this.whole = false;
    this.confirming = undefined;
    this.error = "";
    // A link from the audit log may name a version that arrived after the list was read.
    if (this.list.reply?.TemplateList.every(({ Hash }) => Hash !== this.hash)) this.list.refresh();
  }

  async #decide(decision: Decision): Promise<void> {
    this.confirming = undefined;
    this.deciding = true;
    this.decided = false;
    try {
      await this.client.call("DecideTemplate", { Hash: this.hash, Decision: decision });
      this.error = "";
    } catch (error) {
      this.error = (error as Error).message;
    }
    await this.list.refresh();
    this.deciding = false;
    this.decided = !this.error && !this.list.error;
    await this.updateComplete;
    this.outcome?.focus();
  }

  #confirm(decision?: "rollback" | "revoke"): void {
    this.confirming = decision;
  }

  #actions({ Status }: Version) {
    const { t, deciding } = this;
    const confirmed = (decision: "rollback" | "revoke") =>
      html`<button class="button" aria-haspopup="dialog" ?disabled=${deciding} @click=${() => this.#confirm(decision)}>${t.decisions[decision]}</button>`;
    // Nobody approves what they have not been shown.
    const approve = html`<button class="button primary" ?disabled=${deciding || !this.#diff.reply}
      @click=${() => this.#decide("approve")}>${t.decisions.approve}</button>`;
    return html`${Status === "revoked" ? nothing : confirmed("revoke")}${Status === "approved" ? confirmed("rollback") : approve}`;
  }

  #confirmation(decision: "rollback" | "revoke") {
    const { t } = this;
    const cancel = () => this.renderRoot.querySelector("dialog")?.close();
    const body = html`<p>${t.consequences[decision]}</p>
      <div class="actions">
        <button class="button end" @click=${cancel}>${t.cancel}</button>
        <button class="button danger" @click=${() => this.#decide(decision)}>${t.decisions[decision]}</button>
      </div>`;
    return dialog(t.confirm(t.decisions[decision], shortHash(this.hash)), body, t, () => this.#confirm());
  }

  #baseChoice(others: Version[], chosen: string) {
    const { t, locale } = this;
    const describe = ({ Hash, Status, FirstSeen }: Version): [string, string] => [
      Hash,
      `${shortHash(Hash)} · ${t.templateStatus[Status]} · ${toMinute(locale, FirstSeen)}`,
    ];
    const choices = others.map(describe);
    if (!chosen) choices.unshift(["", this.#diff.reply ? t.noBase : t.loading]);
    const choose = (event: Event) =>
      go({ page: "templates", version: this.hash, base: (event.target as HTMLSelectElement).value });
    return html`<label class="line small base">
      <span class="muted">${t.comparedWith}</span><select class="field" @change=${choose}>${options(choices, chosen)}</select>
    </label>`;
  }

  #changes({ Widened, Changed, Html }: Schema<"TemplateDiff">, version: Version) {
    const { t, locale } = this;
    const list = (lines: string[]) => html`<ul>${lines.map((line) => html`<li>${revealInvisible(line)}</li>`)}</ul>`;
    const cut = !this.whole && Html.length > FIRST_CHARACTERS;
    const showAll = () => {
      this.whole = true;
    };
    return html`
      <section class="card padded rights ${Widened.length ? "warn" : "good"}" aria-labelledby="widened">
        <h2 class="line" id="widened">${icon(Widened.length ? WARNING : CHECK)}${Widened.length ? t.widened : t.nothingWidened}</h2>
        ${Widened.length ? list(Widened) : nothing}
      </section>
      ${Changed.length ? html`<section class="card padded" aria-labelledby="changed"><h2 id="changed">${t.changed}</h2>${list(Changed)}</section>` : nothing}
      <section class="card html" aria-labelledby="html" ?hidden=${!hasView(version)}>
        <div class="padded"><h2 id="html">HTML</h2>${Html ? nothing : html`<p class="muted small">${t.sameHtml}</p>`}</div>
        ${Html ? html`<pre>${runs(cut ? Html.slice(0, FIRST_CHARACTERS) : Html)}</pre>` : nothing}
        ${cut ? html`<div class="padded"><button class="button" @click=${showAll}>${t.wholeDiff(size(locale, Html.length))}</button></div>` : nothing}
      </section>`;
  }

  #review(all: Version[]) {
    const { t, locale } = this;
    const version = all.find(({ Hash }) => Hash === this.hash);
    if (!version) return empty(LAYERS, t.noVersion, this.hash);
    const versions = all.filter((other) => sameTemplate(other, version));
    const others = versions.filter((other) => other !== version);
    const serving = versions.find(({ Serving }) => Serving);
    const facts = [t.firstSeen(inFull(locale, version.FirstSeen)), size(locale, version.Bytes)];
    if (version.DecidedBy) facts.push(t.decidedBy(version.DecidedBy));
    const title = html`<span class="line"><code>${shortHash(version.Hash)}</code> ${versionBadges(version, t)}</span>`;
    const lead = html`${version.PluginId} · <code>${version.Uri}</code><br>${facts.join(" · ")} ·
      ${link({ page: "audit", TemplateHash: version.Hash }, t.activity)}`;
    const outcome = serving ? t.nowServing(shortHash(serving.Hash)) : noneServes(version, t);
    const diff = this.#diff.reply;
    return html`${heading(title, lead, this.#actions(version))}
      <p class="outcome" role="status" tabindex="-1">${this.decided ? outcome : nothing}</p>
      ${this.error ? errorNote(this.error) : nothing}
      ${this.#baseChoice(others, diff?.BaseHash ?? this.baseHash)}
      ${this.#diff.show(t, (reply) => this.#changes(reply, version))}`;
  }

  protected override render() {
    const { t, confirming } = this;
    return html`${link({ page: "templates" }, html`${icon(CHEVRON)}${t.allTemplates}`, { look: "back line small" })}
      ${this.list.show(t, ({ TemplateList }) => this.#review(TemplateList))}
      ${confirming ? this.#confirmation(confirming) : nothing}`;
  }

  static override styles = [
    sectionStyles,
    css`
      .back { justify-self: start; gap: 2px; margin: 0 0 -8px -4px; }
      .back .icon { rotate: 180deg; }
      h1 .badge { letter-spacing: 0; }
      .base select { width: auto; max-width: 100%; }
      ul { display: grid; gap: 4px; margin: 0; padding-left: 22px; font-size: 0.93em; }
      .rights .icon { color: var(--tone); }
      .rights.warn { border-color: color-mix(in srgb, var(--tone) 55%, var(--border)); background: color-mix(in srgb, var(--tone) 6%, var(--bg)); }
      .html { overflow: hidden; }
      .html .padded { gap: 2px; }
      pre { border-top: 1px solid var(--border); font-size: 0.82em; }
      pre > * { display: block; padding: 0 16px; text-decoration: none; }
      ins, del { background: color-mix(in srgb, var(--tone) 13%, var(--bg)); box-shadow: inset 3px 0 var(--tone); }
      .hunk { padding-block: 4px; background: var(--surface); color: var(--muted); }
      dialog { width: 460px; }
      dialog .actions { margin-top: 18px; }
    `,
  ];
}

define("casement-review", Review);
