import { html, nothing } from "lit";
import type { Schema } from "../client/index.js";
import { APP, CLOSE, icon, WARNING } from "../ui/icons.js";
import type { CasementView } from "./element.js";

const GLOBE = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18c-5 5-5 13 0 18 5-5 5-13 0-18M3 12h18";
const INSPECT = "m9 8-4 4 4 4M15 8l4 4-4 4";
const TEXT = "M5 7h14M5 12h14M5 17h8";
const PIP = "M4 5h16v14H4zM12 12h5v4h-5z";
const EXPAND = "M14 5h5v5M10 19H5v-5";
const COLLAPSE = "M19 10h-5V5M5 14h5v5";

const button = (label: string, path: string, act: () => void, pressed?: boolean) =>
  html`<button class="icon-button" title=${label} aria-label=${label} aria-pressed=${pressed ?? nothing} @click=${act}>${icon(path)}</button>`;

/** The bar above a View. It stays in every mode, so that an app is always marked as one and can always be left. */
export function header(view: CasementView, call: Schema<"Message"> | undefined) {
  const { text, session, display } = view;
  const { connectDomains = [], resourceDomains = [], frameDomains = [] } = session?.ui.csp ?? {};
  const hosts = [...new Set([...connectDomains, ...resourceDomains].map((source) => source.replace(/^\w+:\/\//, "")))];
  // A nested frame is under no policy of ours.
  const reach = frameDomains.length ? text.anySite : hosts.join(", ");
  const reaches = `${text.reaches} ${reach}`;
  const problems = session?.journal.problems.size;
  const inspect = () => view.inspect();
  const inline = display.mode === "inline";
  const expand = () => {
    if (display.available.includes("fullscreen")) display.choose("fullscreen");
    else view.tall = !view.tall;
  };
  return html`<header>
    ${icon(APP)}<span class="name"><b>${call?.Title ?? text.app}</b> ${call?.ToolCall?.PluginId}</span>
    ${reach ? html`<button class="chip ${frameDomains.length ? "warn" : ""}" title=${reaches} aria-label=${reaches} @click=${inspect}>${icon(GLOBE)}<span>${reach}</span></button>` : nothing}
    ${
      problems
        ? html`<button class="chip warn" title=${text.problems(problems)} aria-label=${text.problems(problems)} aria-pressed=${view.inspecting} @click=${inspect}>${icon(WARNING)}${problems}</button>`
        : session && button(text.inspect, INSPECT, inspect, view.inspecting)
    }
    ${
      session?.frame
        ? [
            button(text.asText, TEXT, () => (view.asText = !view.asText), view.asText),
            inline && display.declared?.includes("pip")
              ? button(text.float, PIP, () => display.choose("pip"))
              : nothing,
            display.mode === "inline"
              ? button(view.tall ? text.collapse : text.expand, view.tall ? COLLAPSE : EXPAND, expand)
              : button(text[display.mode], CLOSE, () => display.leave()),
          ]
        : nothing
    }
  </header>`;
}
