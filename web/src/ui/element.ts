import { type CSSResult, LitElement } from "lit";
import { property } from "lit/decorators.js";
import { Client, type TokenSource } from "../client/index.js";

const sheets = new WeakMap<Document, Map<CSSResult, CSSStyleSheet>>();

/** An element whose styles work in whichever document it is put: a sheet serves only the document that made it. */
export class StyledElement extends LitElement {
  protected override createRenderRoot(): ShadowRoot {
    const root = this.attachShadow({ mode: "open" });
    this.adoptedCallback();
    return root;
  }

  adoptedCallback(): void {
    const { ownerDocument, shadowRoot } = this;
    const view = ownerDocument.defaultView;
    if (!view || !shadowRoot) return;
    const made = sheets.get(ownerDocument) ?? new Map<CSSResult, CSSStyleSheet>();
    sheets.set(ownerDocument, made);
    const styles = (this.constructor as typeof LitElement).elementStyles as CSSResult[];
    shadowRoot.adoptedStyleSheets = styles.map((style) => {
      let sheet = made.get(style);
      if (!sheet) {
        sheet = new view.CSSStyleSheet();
        sheet.replaceSync(style.cssText);
        made.set(style, sheet);
      }
      return sheet;
    });
  }
}

/** What the elements that a page uses have in common: whom they talk to, their theme and their language. */
export class CasementElement extends StyledElement {
  @property() server?: string;
  @property() token?: TokenSource;
  @property({ attribute: false }) client?: Client;
  @property({ reflect: true }) theme?: "light" | "dark";
  @property() override lang = "";

  #systemDark = matchMedia("(prefers-color-scheme: dark)");
  #refresh = () => this.requestUpdate();
  #shared?: Client;

  /** Absent until the element has a token or a client. Another token gives another client. */
  protected get api(): Client | undefined {
    // The field keeps the shared client alive for as long as this element uses it.
    this.#shared = !this.client && this.token ? Client.shared(this.server ?? "", this.token) : undefined;
    return this.client ?? this.#shared;
  }

  protected get effectiveTheme(): "light" | "dark" {
    return this.theme === "dark" || (this.theme !== "light" && this.#systemDark.matches) ? "dark" : "light";
  }

  protected get locale(): string {
    return this.lang || this.ownerDocument.documentElement.lang || navigator.language;
  }

  override connectedCallback(): void {
    super.connectedCallback();
    this.#systemDark.addEventListener("change", this.#refresh);
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.#systemDark.removeEventListener("change", this.#refresh);
  }
}

/** Registers an element, unless another copy of this library on the page already has. */
export function define(name: string, element: CustomElementConstructor): void {
  if (!customElements.get(name)) customElements.define(name, element);
}
