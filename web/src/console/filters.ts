import { css, html, nothing } from "lit";
import type { Schema } from "../client/index.js";
import { toField } from "./format.js";
import { icon, SEARCH } from "./icons.js";
import { link, type Route } from "./route.js";
import { options } from "./section.js";
import type { Text } from "./text.js";

export type Filter = Schema<"AuditFilter">;
export type FilterName = keyof Filter;

const MAIN: FilterName[] = ["User", "PluginId", "ToolName", "Kind", "Decision"];
const MORE: FilterName[] = [
  "Origin",
  "Outcome",
  "Since",
  "Until",
  "ConversationId",
  "ThreadId",
  "CorrelationId",
  "TemplateHash",
];

const isTime = (name: string) => name === "Since" || name === "Until";

/** An address names filters as the API does, with times in ISO 8601 so that a link means the same in every zone. */
export function filterIn(route: Route): Filter {
  const filter: Record<string, string | number> = {};
  for (const name of [...MAIN, ...MORE]) {
    const value = isTime(name) ? Date.parse(route[name] ?? "") : route[name];
    if (value) filter[name] = value;
  }
  return filter;
}

function routeOf(form: HTMLFormElement): Route {
  const route: Route = { page: "audit" };
  for (const [name, typed] of new FormData(form)) {
    const value = String(typed).trim();
    route[name] = value && isTime(name) ? new Date(value).toJSON() : value;
  }
  return route;
}

/** Sets every field, also those that hold text which was typed and never searched for. */
export function fillForm(form: HTMLFormElement, filter: Filter): void {
  for (const name of [...MAIN, ...MORE]) {
    const field = form.elements.namedItem(name) as HTMLInputElement;
    const value = filter[name] ?? "";
    field.value = typeof value === "number" ? toField(value) : value;
    if (value) field.closest("details")?.setAttribute("open", "");
  }
}

function field(name: FilterName, t: Text) {
  const words = (t.words as Record<string, Record<string, string>>)[name];
  const submit = (event: Event) => (event.target as HTMLSelectElement).form?.requestSubmit();
  const control = words
    ? html`<select class="field" id=${name} name=${name} @change=${submit}>${options([["", t.any], ...Object.entries(words)], "")}</select>`
    : html`<input class="field" id=${name} name=${name} type=${isTime(name) ? "datetime-local" : "text"}
        autocomplete="off" autocapitalize="off" spellcheck="false">`;
  return html`<div class=${MORE.includes(name) && !words ? "wide" : ""}><label class="muted" for=${name}>${t.fields[name]}</label>${control}</div>`;
}

export function filterForm(filter: Filter, t: Text, onSearch: (route: Route) => void) {
  const search = (event: SubmitEvent) => {
    event.preventDefault();
    onSearch(routeOf(event.target as HTMLFormElement));
  };
  const more = MORE.filter((name) => name in filter).length;
  return html`<form class="small" role="search" @submit=${search}>
    <div class="fields">
      ${MAIN.map((name) => field(name, t))}
      <button class="button primary">${icon(SEARCH)}${t.search}</button>
    </div>
    <details>
      <summary>${t.moreFilters}${more ? ` (${more})` : ""}</summary>
      <div class="fields">${MORE.map((name) => field(name, t))}</div>
    </details>
    ${Object.keys(filter).length ? link({ page: "audit" }, t.clearFilters, { look: "clear" }) : nothing}
  </form>`;
}

export const filterStyles = css`
  form { display: grid; gap: 8px; }
  form details, .clear { grid-area: 2 / 1; }
  form summary { width: fit-content; font-size: 1em; }
  form details .fields { margin-top: 8px; }
  .clear { z-index: 1; place-self: start end; }
  .fields { display: grid; grid-template-columns: repeat(6, minmax(0, 1fr)); align-items: end; gap: 8px 10px; }
  .fields label { display: block; margin-bottom: 2px; }
  .fields .field, .fields .button { height: 36px; font-size: 1.05em; }
  .fields .wide { grid-column: span 2; }
  @media (width < 640px) { .fields { grid-template-columns: repeat(2, minmax(0, 1fr)); } }
`;
