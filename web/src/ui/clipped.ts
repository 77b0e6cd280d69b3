import { html, nothing } from "lit";
import { AsyncDirective, directive } from "lit/async-directive.js";
import { translations } from "./i18n.js";

const CLIP = 20_000;

const showAll = translations(
  (count: string) => `Show all (${count} characters)`,
  (count) => `显示全部（${count} 个字符）`,
);

class Clipped extends AsyncDirective {
  #whole?: string;

  render(text: string, format: (shown: string) => string, locale: string): unknown {
    const cut = text.length > CLIP && text !== this.#whole;
    const unclip = () => {
      this.#whole = text;
      this.setValue(this.render(text, format, locale));
    };
    const button = html`<button class="button" @click=${unclip}>${showAll(locale)(text.length.toLocaleString())}</button>`;
    return html`<pre tabindex="0">${format(cut ? text.slice(0, CLIP) : text)}</pre>${cut ? button : nothing}`;
  }
}

/** Shows text in a `<pre>`. Laying out megabytes would freeze the page, so a long one waits for a click. */
export const clipped = directive(Clipped);
