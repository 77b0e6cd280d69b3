import { html } from "lit";

/** Draws a stroked path on a 24-unit grid, in the current text colour. */
export const icon = (path: string) =>
  html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=${path} /></svg>`;

export const APP = "M6 4h12a2 2 0 0 1 2 2v12a2 2 0 0 1-2 2H6a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2zM12 4v16M4 12h8";
export const CHECK = "m5 12.5 4.5 4.5L19 7.5";
export const CHEVRON = "m9 6 6 6-6 6";
export const CLOSE = "M6 6l12 12M18 6 6 18";
export const SHIELD = "M12 3 5 6v6c0 4 3 7 7 9 4-2 7-5 7-9V6zM12 8v4M12 15.5v.01";
export const WARNING = "M12 4 3 19h18zM12 10v4M12 16.5v.01";
