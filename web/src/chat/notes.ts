import { html, nothing } from "lit";
import { icon, WARNING } from "./icons.js";
import type { Strings } from "./strings.js";

export const errorNote = (message: string, action: unknown = nothing) =>
  html`<div class="note error" role="alert">${icon(WARNING)}<div>${message}</div>${action}</div>`;

export const noModelNote = (t: Strings) => html`
  <div class="note" role="note">
    ${icon(WARNING)}
    <div>
      <strong>${t.noModel}</strong>
      <p>${t.addModel}</p>
      <pre>casement serve --model openai/gpt-5</pre>
      <p class="muted">${t.addModelInFile}</p>
    </div>
  </div>`;
