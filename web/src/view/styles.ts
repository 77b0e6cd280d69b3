import { css } from "lit";

export const styles = css`
  section {
    display: flex;
    flex-direction: column;
    overflow: clip;
    padding: 0;
    border: 1px solid var(--border);
    border-radius: var(--radius);
    background: var(--bg);
    color: inherit;
  }
  /* A View that states no preference may have no padding of its own. */
  [data-border=""][data-mode="inline"] .frame { margin: 0 8px 8px; }
  [data-border="false"][data-mode="inline"] { border-color: transparent; border-radius: 0; background: none; }
  [data-mode="fullscreen"] { width: 100%; height: 100%; border: 0; border-radius: 0; }
  [data-mode="pip"] {
    inset: 60px 12px auto auto;
    width: min(420px, 100% - 24px);
    height: min(380px, 45%);
    box-shadow: var(--shadow);
  }
  header {
    display: flex;
    flex: none;
    align-items: center;
    gap: 2px;
    height: 36px;
    padding: 0 4px 0 12px;
    color: var(--muted);
    font-size: 0.84em;
    white-space: nowrap;
  }
  [popover] header { border-bottom: 1px solid var(--border); background: var(--surface); }
  header span { overflow: hidden; text-overflow: ellipsis; }
  .name { margin: 0 auto 0 6px; padding-right: 8px; }
  b { margin-right: 4px; color: var(--text); font-weight: 500; }
  .chip { display: flex; align-items: center; gap: 4px; min-width: 40px; max-width: 40%; height: 28px; padding: 0 6px; }
  .warn { color: var(--warning); }
  [aria-pressed="true"] { background: var(--hover); }
  .prompt { position: sticky; top: 0; z-index: 1; }
  .frame { position: relative; height: var(--height); }
  [popover] .frame, [popover] .text { flex: 1; height: auto; min-height: 0; max-height: none; }
  iframe { position: absolute; width: 100%; height: 100%; border: 0; }
  .loading iframe { opacity: 0; }
  .loading::before {
    content: "";
    position: absolute;
    inset: 4px 12px 12px;
    border-radius: 8px;
    background: var(--hover);
  }
  p { display: flex; align-items: center; justify-content: space-between; gap: 12px; margin: 0; padding: 4px 12px 8px; font-size: 0.93em; }
  .text { max-height: 320px; overflow: auto; padding: 4px 12px 12px; white-space: pre-wrap; overflow-wrap: anywhere; }
`;
