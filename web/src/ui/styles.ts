import { css } from "lit";

/**
 * For the elements that a page uses. Each `--casement-*` property is the page's to set; the short names are ours, and
 * reach everything inside by inheritance.
 */
export const tokens = css`
  :host {
    all: initial;
    display: block;
    visibility: inherit;
    color-scheme: light dark;
    --bg: var(--casement-background, light-dark(#ffffff, #1b1c1f));
    --surface: var(--casement-surface, light-dark(#f6f6f4, #25262a));
    --text: var(--casement-text, light-dark(#1d1e22, #ececee));
    --muted: var(--casement-muted, light-dark(#60636b, #a2a5ad));
    --border: var(--casement-border, light-dark(#e3e3e0, #37383e));
    --accent: var(--casement-accent, light-dark(#0f6e63, #5fd0bf));
    --on-accent: var(--casement-on-accent, light-dark(#ffffff, #0b2420));
    --danger: light-dark(#b9302a, #ff9189);
    --warning: light-dark(#8f5a00, #f0bd62);
    --success: light-dark(#22753c, #72d190);
    --hover: color-mix(in srgb, var(--text) 7%, transparent);
    --shadow: 0 8px 30px light-dark(#0000001f, #00000080);
    --radius: var(--casement-radius, 12px);
    --font: var(--casement-font, system-ui, "PingFang SC", "Microsoft YaHei", sans-serif);
    --mono: var(--casement-font-mono, ui-monospace, Menlo, Consolas, monospace);
    color: var(--text);
    font: var(--casement-font-size, 15px) / 1.55 var(--font);
  }
  :host([theme="light"]) { color-scheme: light; }
  :host([theme="dark"]) { color-scheme: dark; }
  :host([hidden]) { display: none; }
`;

/** For every shadow root: resets, icons and buttons (`.button`, with `.primary` or `.danger`, and `.icon-button`). */
export const base = css`
  *, ::before, ::after { box-sizing: border-box; }
  [hidden] { display: none !important; }
  :focus-visible { outline: 2px solid var(--accent); outline-offset: 1px; }
  a { color: var(--accent); }
  pre, code { font: 0.87em / 1.5 var(--mono); }
  pre { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere; }
  button { padding: 0; border: 0; background: none; color: inherit; font: inherit; cursor: pointer; }
  button:disabled { opacity: 0.45; cursor: default; }
  .muted { color: var(--muted); }
  .icon {
    flex: none;
    width: 1.2em;
    height: 1.2em;
    fill: none;
    stroke: currentColor;
    stroke-width: 1.75;
    stroke-linecap: round;
    stroke-linejoin: round;
  }
  .button, .icon-button {
    display: inline-flex;
    flex: none;
    align-items: center;
    justify-content: center;
    gap: 6px;
    border-radius: calc(var(--radius) * 0.67);
  }
  .button { min-height: 34px; padding: 0 14px; border: 1px solid var(--border); font-size: 0.93em; font-weight: 500; }
  .icon-button { width: 32px; height: 32px; color: var(--muted); }
  .button:enabled:hover, .icon-button:enabled:hover { background-image: linear-gradient(var(--hover) 0 0); }
  .primary { border-color: transparent; background: var(--accent); color: var(--on-accent); }
  .danger { border-color: transparent; background: var(--danger); color: var(--bg); }
`;
