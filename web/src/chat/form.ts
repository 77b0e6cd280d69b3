import { css, html, nothing } from "lit";
import { property, state } from "lit/decorators.js";
import { define, StyledElement } from "../ui/element.js";
import { type Field, formOf, jsonOf, linesOf } from "./fields.js";
import { isPlainEnter } from "./keys.js";
import { errorNote } from "./notes.js";
import type { Strings } from "./strings.js";
import { common } from "./styles.js";

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Text may hold several lines, as pasted code does, yet Enter submits as it would from a one-line field. */
function submitOnEnter(event: KeyboardEvent): void {
  if (!isPlainEnter(event)) return;
  event.preventDefault();
  (event.target as HTMLTextAreaElement).form?.requestSubmit();
}

/** A form made from a JSON Schema. It is never reused for another. Its children go beside its button. */
class SchemaForm extends StyledElement {
  @property({ attribute: false }) schema!: string;
  @property({ attribute: false }) description = "";
  @property({ attribute: false }) action!: string;
  @property({ attribute: false }) disabled = false;
  @property({ attribute: false }) t!: Strings;
  /** If this rejects, the form shows why and keeps what was entered. */
  @property({ attribute: false }) onSubmit!: (json: string) => Promise<void>;

  @state() private error = "";
  @state() private busy = false;

  #form?: Field;
  #ids = new Map<Field, string>();

  protected override firstUpdated(): void {
    if (this.autofocus) this.renderRoot.querySelector<HTMLElement>("input, select, textarea")?.focus();
  }

  #idOf(field: Field): string {
    const id = this.#ids.get(field) ?? `field-${this.#ids.size}`;
    this.#ids.set(field, id);
    return id;
  }

  async #submit(event: Event): Promise<void> {
    event.preventDefault();
    if (this.busy || this.disabled) return;
    const entered = (field: Field) => {
      const input = this.renderRoot.querySelector(`#${this.#idOf(field)}`) as HTMLInputElement;
      if (field.kind === "several")
        return [...input.querySelectorAll<HTMLInputElement>(":checked")].map(({ value }) => value).join();
      return field.kind === "checkbox" ? input.checked : input.value;
    };
    this.busy = true;
    this.error = "";
    await this.onSubmit((this.#form && jsonOf(this.#form, entered)) ?? "{}").catch((error: Error) => {
      this.error = error.message;
    });
    this.busy = false;
  }

  #control(field: Exclude<Field, { kind: "group" }>, id: string) {
    const { t } = this;
    const { initial, required } = field;
    const help = `${id}-help`;
    const initialJson = JSON.stringify(initial) ?? "";
    const check = (problem: (text: string) => string | false) => (event: Event) => {
      const input = event.target as HTMLTextAreaElement;
      input.setCustomValidity(problem(input.value) || "");
    };
    switch (field.kind) {
      case "checkbox":
        return html`<input id=${id} aria-describedby=${help} type="checkbox" ?checked=${initial === true}>`;
      case "choice":
        return html`<select class="field" id=${id} aria-describedby=${help} ?required=${required}>
          <option value=""></option>
          ${field.options.map(({ label, json }) => html`<option value=${json} ?selected=${json === initialJson}>${label}</option>`)}
        </select>`;
      case "several": {
        const chosen = [initial].flat().map((value) => JSON.stringify(value));
        return html`<div class="options" role="group" id=${id} aria-label=${field.label} aria-describedby=${help}>
          ${field.options.map(({ label, json }) => html`<label><input type="checkbox" value=${json} ?checked=${chosen.includes(json)}>${label}</label>`)}
        </div>`;
      }
      case "number":
        return html`<input class="field" id=${id} aria-describedby=${help} type="number" ?required=${required} value=${initialJson}
          step=${field.integer ? 1 : "any"} min=${field.min ?? nothing} max=${field.max ?? nothing}>`;
      case "lines":
        return html`<textarea class="field" id=${id} aria-describedby=${help} rows="3" placeholder=${t.onePerLine}
          .defaultValue=${Array.isArray(initial) ? initial.join("\n") : ""}
          @input=${check((text) => field.numbers && !linesOf(text).every((line) => Number.isFinite(Number(line))) && t.notNumbers)}></textarea>`;
      case "json":
        return html`<textarea class="field json" id=${id} aria-describedby=${help} rows="4" placeholder="JSON" spellcheck="false"
          ?required=${required} .defaultValue=${initialJson}
          @input=${check((text) => text.trim() !== "" && !isJson(text) && t.notJson)}></textarea>`;
      case "text": {
        const value = typeof initial === "string" ? initial : "";
        return field.date
          ? html`<input class="field" id=${id} aria-describedby=${help} type="date" ?required=${required} value=${value}>`
          : html`<textarea class="field text" id=${id} aria-describedby=${help} rows="1" ?required=${required}
              placeholder=${field.example || nothing} .defaultValue=${value} @keydown=${submitOnEnter}></textarea>`;
      }
    }
  }

  #field(field: Field): unknown {
    if (field.kind === "group") {
      const members = field.fields.map((member) => this.#field(member));
      return field === this.#form ? members : html`<fieldset><legend>${field.label}</legend>${members}</fieldset>`;
    }
    const id = this.#idOf(field);
    const isRoot = field === this.#form;
    return html`<div class=${field.kind}>
      <span class=${field.required ? "required" : nothing}><label for=${id}>${isRoot ? this.t.argumentsLabel : field.label}</label></span>
      ${this.#control(field, id)}
      <p class="muted small" id="${id}-help">${isRoot ? nothing : field.description}</p>
    </div>`;
  }

  protected override render() {
    this.#form ??= formOf(this.schema);
    return html`<form @submit=${this.#submit}>
      <p dir="auto">${this.description}</p>
      ${this.#field(this.#form)}
      ${this.error ? errorNote(this.error) : nothing}
      <div class="actions"><slot></slot><button class="button primary" ?disabled=${this.busy || this.disabled}>${this.action}</button></div>
    </form>`;
  }

  static override styles = [
    common,
    css`
      form, fieldset { display: grid; gap: 14px; min-width: 0; overflow-wrap: anywhere; }
      form > p { white-space: pre-line; }
      fieldset { margin: 0; padding: 12px 14px 14px; border: 1px solid var(--border); border-radius: var(--radius); }
      label, legend { font-size: 0.93em; font-weight: 500; }
      .required::after { content: " *" / ""; color: var(--danger); }
      .field { display: block; margin: 4px 0; }
      textarea { max-height: 240px; resize: vertical; }
      textarea.text { field-sizing: content; resize: none; }
      textarea.json { font: 0.87em / 1.5 var(--mono); }
      .checkbox { display: grid; grid-template-columns: auto 1fr; align-items: center; column-gap: 8px; }
      [type="checkbox"] { grid-area: 1 / 1; flex: none; width: 16px; height: 16px; margin: 0; accent-color: var(--accent); }
      .options, .options label { display: flex; align-items: center; gap: 6px; font-weight: 400; }
      .options { flex-wrap: wrap; column-gap: 16px; margin: 4px 0; }
      .checkbox p { grid-column: 2; }
      .actions { display: flex; justify-content: end; gap: 8px; }
      .button { min-width: 90px; }
    `,
  ];
}

define("casement-form", SchemaForm);
