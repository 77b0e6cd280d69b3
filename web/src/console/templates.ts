import { css, html, nothing } from "lit";
import { property } from "lit/decorators.js";
import { define } from "../ui/element.js";
import { shortHash, size, toMinute } from "./format.js";
import { LAYERS } from "./icons.js";
import { always, type Remote } from "./remote.js";
import { link } from "./route.js";
import { badge, empty, heading, Section } from "./section.js";
import { sectionStyles } from "./styles.js";
import { isHeld, noneServes, type Version, versionBadges } from "./versions.js";

/** Older versions are folded away, unless they serve or wait. */
const RECENT_VERSIONS = 5;

/** Every template with its versions. Those that wait for a review come first. */
class Templates extends Section {
  @property(always) list!: Remote<"DescribeTemplateList">;

  #version(version: Version) {
    const { t, locale } = this;
    const facts = [toMinute(locale, version.FirstSeen), size(locale, version.Bytes)];
    if (version.DecidedBy) facts.push(t.decidedBy(version.DecidedBy));
    const row = html`<code>${shortHash(version.Hash)}</code>
      ${versionBadges(version, t)}
      <span class="muted small facts">${facts.join(" · ")}</span>
      <span class="end small open">${isHeld(version) ? t.review : t.details}</span>`;
    return html`<li>${link({ page: "templates", version: version.Hash }, row, { look: "line" })}</li>`;
  }

  #template(versions: [Version, ...Version[]]) {
    const { t } = this;
    const [{ PluginId, Uri, Pinned }] = versions;
    const prominent = (version: Version, index: number) =>
      index < RECENT_VERSIONS || version.Serving || isHeld(version);
    const older = versions.filter((version, index) => !prominent(version, index));
    const rows = (list: Version[]) => html`<ul>${list.map((version) => this.#version(version))}</ul>`;
    return html`<section class="card" aria-label="${PluginId} ${Uri}">
      <div class="padded">
        <div class="line">
          <h2>${PluginId}</h2><code class="muted facts">${Uri}</code>
          <span class="end" title=${Pinned ? t.pinnedMeans : t.trackMeans}>${badge(Pinned ? t.pinned : t.track)}</span>
        </div>
        ${versions.some(({ Serving }) => Serving) ? nothing : html`<p class="muted small">${noneServes(versions[0], t)}</p>`}
      </div>
      ${rows(versions.filter(prominent))}
      ${older.length ? html`<details><summary>${t.olderVersions(older.length)}</summary>${rows(older)}</details>` : nothing}
    </section>`;
  }

  #templates(all: Version[]) {
    const templates = new Map<string, [Version, ...Version[]]>();
    for (const version of all) {
      const key = `${version.PluginId} ${version.Uri}`;
      if (!templates.get(key)?.push(version)) templates.set(key, [version]);
    }
    return [...templates.values()]
      .sort((a, b) => Number(b.some(isHeld)) - Number(a.some(isHeld)))
      .map((versions) => this.#template(versions));
  }

  protected override render() {
    const { t } = this;
    return html`${heading(t.pages.templates, t.templatesLead)}
      ${this.list.show(t, ({ TemplateList }) =>
        TemplateList.length ? this.#templates(TemplateList) : empty(LAYERS, t.noTemplates, t.noTemplatesHint),
      )}`;
  }

  static override styles = [
    sectionStyles,
    css`
      .card { overflow: hidden; }
      .padded { gap: 2px; }
      h2 { font-size: 1.08em; }
      ul { margin: 0; padding: 0; list-style: none; }
      li a, summary { padding: 10px 16px; border-top: 1px solid var(--border); border-radius: 0; outline-offset: -3px; }
      li a { color: inherit; }
      li a:hover { background: var(--surface); text-decoration: none; }
      .open { color: var(--accent); font-weight: 500; }
    `,
  ];
}

define("casement-templates", Templates);
