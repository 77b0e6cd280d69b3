import { html, nothing } from "lit";
import { property } from "lit/decorators.js";
import type { Client } from "../client/index.js";
import { StyledElement } from "../ui/element.js";
import { icon } from "../ui/icons.js";
import { type Text, text } from "./text.js";

/** A part of the console. */
export class Section extends StyledElement {
  @property({ attribute: false }) client!: Client;
  @property({ attribute: false }) locale = "en";

  protected get t(): Text {
    return text(this.locale);
  }
}

export type Tone = "plain" | "good" | "warn" | "bad";

export const badge = (words: string, tone: Tone = "plain") => html`<span class="badge ${tone}">${words}</span>`;

export const heading = (title: unknown, lead: unknown, actions: unknown = nothing) =>
  html`<div class="heading"><div><h1>${title}</h1><p class="muted">${lead}</p></div><div class="actions">${actions}</div></div>`;

export const empty = (path: string, title: string, hint: string) =>
  html`<div class="empty">${icon(path)}<strong>${title}</strong><p class="muted small">${hint}</p></div>`;

export const options = (choices: [value: string, words: string][], chosen: string) =>
  choices.map(([value, words]) => html`<option value=${value} .selected=${value === chosen}>${words}</option>`);
