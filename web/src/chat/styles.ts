import { css } from "lit";
import { base } from "../ui/styles.js";

/** What the chat's parts share beyond the base: fields, notes and the spinner. */
export const common = [
  base,
  css`
    :host { display: block; }
    * { scrollbar-width: thin; scrollbar-color: var(--border) transparent; }
    h1, h2, h3, p { margin: 0; }
    h1, h2, h3 { font-size: 1em; font-weight: 600; }
    .small { font-size: 0.87em; }
    .ellipsis { min-width: 0; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
    .field {
      width: 100%;
      min-height: 36px;
      padding: 6px 10px;
      border: 1px solid var(--border);
      border-radius: calc(var(--radius) * 0.67);
      background: var(--bg);
      color: inherit;
      font: inherit;
      outline-offset: -1px;
    }
    ::placeholder { color: var(--muted); opacity: 1; }
    .note {
      display: flex;
      align-items: start;
      gap: 10px;
      padding: 12px 14px;
      border-radius: var(--radius);
      background: var(--surface);
      font-size: 0.93em;
      overflow-wrap: anywhere;
    }
    .note > .icon { margin-top: 0.17em; color: var(--warning); }
    .note > div { display: grid; flex: 1; gap: 6px; min-width: 0; }
    .note > button { margin: -5px -6px -5px 0; }
    .note > .button { background: var(--bg); }
    .note pre { padding: 8px 10px; border-radius: 8px; background: var(--hover); }
    .error { background: color-mix(in srgb, var(--danger) 9%, var(--bg)); }
    .error > .icon { color: var(--danger); }
    .spin .icon { animation: spin 0.9s linear infinite; }
    @keyframes spin { to { rotate: 1turn; } }
    @media (prefers-reduced-motion) { * { animation: none !important; transition: none !important; } }
  `,
];
