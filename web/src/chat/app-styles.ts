import { css } from "lit";
import { dialogStyles } from "./dialog.js";
import { common } from "./styles.js";

export const appStyles = [
  common,
  dialogStyles,
  css`
    :host, .layout { height: 100%; }
    .layout { position: relative; display: flex; --column: 800px; --gutter: 20px; --scrollbar: stable both-edges; }
    .narrow { --gutter: 12px; --scrollbar: auto; }
    casement-pane { flex: 1; min-width: 0; }
    casement-pane > span { display: flex; }
    nav { display: flex; flex: none; flex-direction: column; width: 264px; padding-bottom: 10px; background: var(--surface); }
    .side { display: flex; flex: none; }
    .narrow .side { position: absolute; z-index: 2; inset: 0 auto 0 0; width: min(300px, 85%); box-shadow: var(--shadow); }
    .narrow nav { width: 100%; }
    .scrim { position: absolute; z-index: 1; inset: 0; background: #0000004d; }
    .bar { display: flex; flex: none; align-items: center; justify-content: space-between; height: 52px; padding: 0 10px 0 18px; }
    .brand { display: flex; align-items: center; gap: 7px; font-weight: 600; letter-spacing: -0.01em; }
    .brand .icon { color: var(--accent); font-size: 1.25em; }
    .item {
      display: flex;
      flex: none;
      align-items: center;
      gap: 8px;
      height: 36px;
      margin: 1px 10px;
      padding: 0 10px;
      border-radius: calc(var(--radius) * 0.67);
      font-size: 0.93em;
    }
    .item:hover { background: var(--hover); }
    .trouble { width: 8px; height: 8px; margin-left: auto; border-radius: 50%; background: var(--danger); }
    casement-conversation-list { flex: 1; }
    .signed-out { display: grid; align-content: center; gap: 8px; max-width: 440px; height: 100%; margin: auto; padding: 20px; }
    .signed-out .brand { margin-left: -7px; font-size: 2em; }
    .signed-out h1 { font-size: 1.5em; }
  `,
];
