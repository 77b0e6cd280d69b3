import { html, nothing } from "lit";
import { CHECK, COPY, icon } from "./icons.js";
import type { Strings } from "./strings.js";

/** Browsers offer the clipboard only to secure pages; elsewhere there is no button. */
export function copyButton(text: string, t: Strings) {
  if (!navigator.clipboard) return nothing;
  const copy = async (event: Event) => {
    const button = event.currentTarget as HTMLElement;
    const show = (label: string, path: string) => {
      button.title = label;
      button.querySelector("path")?.setAttribute("d", path);
    };
    await navigator.clipboard.writeText(text);
    show(t.copied, CHECK);
    setTimeout(() => show(t.copy, COPY), 1500);
  };
  return html`<button class="icon-button copy" title=${t.copy} @click=${copy}>${icon(COPY)}</button>`;
}
