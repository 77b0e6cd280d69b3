import { css, html } from "lit";
import { ref } from "lit/directives/ref.js";
import { CLOSE, icon } from "./icons.js";
import type { Strings } from "./strings.js";

function show(element?: Element): void {
  // A reference is given before its element is in the document.
  queueMicrotask(() => element?.isConnected && (element as HTMLDialogElement).showModal());
}

const close = (event: Event) => (event.currentTarget as Element).closest("dialog")?.close();

/** A modal dialog that is open for as long as it is rendered. `onClose` must stop rendering it. */
export const dialog = (title: string, body: unknown, t: Strings, onClose: () => void) => html`
  <dialog ${ref(show)} aria-labelledby="dialog-title" closedby="any" @close=${onClose}>
    <div class="dialog-title">
      <h2 class="ellipsis" id="dialog-title">${title}</h2>
      <button class="icon-button" title=${t.close} @click=${close}>${icon(CLOSE)}</button>
    </div>
    <div class="dialog-body">${body}</div>
  </dialog>`;

export const dialogStyles = css`
  dialog {
    flex-direction: column;
    width: 580px;
    max-width: calc(100vw - 24px);
    max-height: min(720px, 100dvh - 48px);
    padding: 0;
    border: 1px solid var(--border);
    border-radius: calc(var(--radius) * 1.3);
    background: var(--bg);
    color: inherit;
    box-shadow: var(--shadow);
  }
  dialog[open] { display: flex; }
  ::backdrop { background: #00000059; }
  .dialog-title { display: flex; align-items: center; justify-content: space-between; padding: 14px 14px 6px 22px; }
  .dialog-title h2 { font-size: 1.1em; }
  .dialog-body { padding: 4px 22px 22px; overflow-y: auto; }
`;
