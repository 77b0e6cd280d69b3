import { html, nothing } from "lit";
import type { Schema } from "../client/index.js";
import { badge } from "./section.js";
import type { Text } from "./text.js";

export type Version = Schema<"TemplateVersion">;

/** Whether a server is waiting for this version to be reviewed. */
export const isHeld = ({ Pinned, Offered, Status }: Version) => Pinned && Offered && Status === "unreviewed";

/** A pinned plugin with no View has versions too, which hold only its tools' labels. */
export const hasView = ({ Uri }: Version) => Uri !== "(tools)";

export const noneServes = (version: Version, t: Text) => (hasView(version) ? t.nowText : t.noneApproved);

export const sameTemplate = (a: Version, b: Version) => a.PluginId === b.PluginId && a.Uri === b.Uri;

export function versionBadges(version: Version, t: Text) {
  const status = isHeld(version)
    ? badge(t.held, "warn")
    : badge(t.templateStatus[version.Status], version.Status === "revoked" ? "bad" : "plain");
  return html`${version.Serving ? badge(t.serving, "good") : nothing} ${status}`;
}
