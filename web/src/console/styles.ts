import { css } from "lit";
import { dialogStyles } from "../chat/dialog.js";
import { common } from "../chat/styles.js";

/** What the console's sections share: headings, cards, tables and badges. */
export const sectionStyles = [
  common,
  dialogStyles,
  css`
    :host { display: grid; grid-template-columns: minmax(0, 1fr); gap: 16px; overflow-wrap: anywhere; }
    h1 { font-size: 1.5em; line-height: 1.3; letter-spacing: -0.02em; }
    a { text-decoration: none; }
    p a, a:hover { text-decoration: underline; }
    code { unicode-bidi: isolate; }
    .heading { display: flex; flex-wrap: wrap; align-items: center; justify-content: space-between; gap: 12px 24px; margin-bottom: 4px; }
    .heading > :first-child { flex: 1 1 260px; }
    .heading p { margin-top: 2px; font-size: 0.93em; }
    .actions, .line { display: flex; flex-wrap: wrap; align-items: center; gap: 4px 8px; }
    @media (width < 640px) { .facts { order: 1; width: 100%; } }
    .end { margin-left: auto; }
    .card { border: 1px solid var(--border); border-radius: var(--radius); }
    .padded { display: grid; grid-template-columns: minmax(0, 1fr); gap: 10px; padding: 14px 16px; }
    pre[tabindex] { max-height: 320px; padding: 10px 12px; overflow: auto; border-radius: 8px; background: var(--surface); }
    .plain { --tone: var(--muted); }
    .good { --tone: var(--success); }
    .warn { --tone: var(--warning); }
    .bad { --tone: var(--danger); }
    .badge {
      display: inline-block;
      padding: 1px 8px;
      border-radius: 99px;
      background: color-mix(in srgb, var(--tone) 10%, var(--bg));
      color: var(--tone);
      font-size: 12.5px;
      font-weight: 500;
      white-space: nowrap;
    }
    .outcome:empty { position: absolute; }
    .outcome:not(:empty) { padding: 10px 14px; border-radius: var(--radius); outline: none; background: var(--surface); font-size: 0.93em; }
    .empty { display: grid; justify-items: center; gap: 4px; padding: 56px 20px; border: 1px dashed var(--border); border-radius: var(--radius); text-align: center; }
    .empty .icon { margin-bottom: 6px; color: var(--muted); font-size: 1.6em; }
    .empty strong { font-weight: 600; }
    .loading { padding: 24px 16px; animation: appear 0.2s 0.3s backwards; }
    @keyframes appear { from { visibility: hidden; } }
    summary { border-radius: 4px; color: var(--muted); font-size: 0.87em; cursor: pointer; }
    table { width: 100%; border-collapse: collapse; table-layout: fixed; font-size: 0.93em; }
    th, td { padding: 8px; font-weight: inherit; text-align: start; }
    tr > :first-child { padding-left: 16px; }
    tr > :last-child { padding-right: 16px; }
    thead th { color: var(--muted); font-size: 0.9em; font-weight: 500; }
    tbody tr { border-top: 1px solid var(--border); }
  `,
];
