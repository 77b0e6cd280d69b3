import { html, nothing } from "lit";
import type { Schema } from "../client/index.js";
import { badge } from "./section.js";
import type { Text } from "./text.js";

export type Version = Schema<"TemplateVersion">;

/** Whether a version cannot render until someone reviews it. */
export const isHeld = ({ Pinned, Status }: Version) => Pinned && Status === "unreviewed";

export const sameTemplate = (a: Version, b: Version) => a.PluginId === b.PluginId && a.Uri === b.Uri;

export function versionBadges(version: Version, t: Text) {
  const status = isHeld(version)
    ? badge(t.held, "warn")
    : badge(t.templateStatus[version.Status], version.Status === "revoked" ? "bad" : "plain");
  return html`${version.Serving ? badge(t.serving, "good") : nothing} ${status}`;
}
