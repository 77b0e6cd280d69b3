import { css, html, nothing } from "lit";
import { AsyncDirective, directive } from "lit/async-directive.js";
import { guard } from "lit/directives/guard.js";
import type { MarkedToken, Token, Tokens } from "marked";
import { raise } from "../ui/events.js";
import { copyButton } from "./copy.js";
import type { MarkdownStream } from "./markdown-parser.js";
import { decodeEntities, safeUrl } from "./markdown-text.js";
import type { Strings } from "./strings.js";

// Tokens become Lit templates and never HTML text, so there is nothing to sanitize: markup in a reply stays text.

function onLinkClick(event: MouseEvent): void {
  const anchor = event.currentTarget as HTMLAnchorElement;
  if (!raise(anchor, "casement-link", { url: anchor.href })) event.preventDefault();
}

function link(href: string, label: unknown) {
  const url = safeUrl(decodeEntities(href));
  if (!url) return label;
  return html`<a href=${url} title=${url} target="_blank" rel="noopener noreferrer" @click=${onLinkClick}>${label}</a>`;
}

const imageLabel = ({ text }: Tokens.Image, t: Strings) => `[${t.image}${text && `: ${text}`}]`;

function table(token: Tokens.Table, t: Strings) {
  const head = token.header.map((cell) => html`<th class=${cell.align ?? nothing}>${all(cell.tokens, t)}</th>`);
  const row = (cells: Tokens.TableCell[]) =>
    html`<tr>${cells.map((cell) => html`<td class=${cell.align ?? nothing}>${all(cell.tokens, t)}</td>`)}</tr>`;
  return html`<div class="table" tabindex="0"><table><thead><tr>${head}</tr></thead><tbody>${token.rows.map((cells) => guard([cells, t], () => row(cells)))}</tbody></table></div>`;
}

const all = (tokens: Token[], t: Strings): unknown[] => tokens.map((token) => one(token as MarkedToken, t));

/** Draws only the tokens that are new. */
const kept = (tokens: Token[], t: Strings) =>
  tokens.map((token) => guard([token, t], () => one(token as MarkedToken, t)));

function one(token: MarkedToken, t: Strings): unknown {
  switch (token.type) {
    case "space":
    case "def":
      return nothing;
    case "paragraph":
      return html`<p dir="auto">${all(token.tokens, t)}</p>`;
    case "heading":
      // The page's own title is the first level.
      return html`<p role="heading" aria-level=${Math.min(token.depth + 1, 6)} dir="auto">${all(token.tokens, t)}</p>`;
    case "blockquote":
      return html`<blockquote>${all(token.tokens, t)}</blockquote>`;
    case "list":
      return token.ordered
        ? html`<ol start=${token.start}>${kept(token.items, t)}</ol>`
        : html`<ul>${kept(token.items, t)}</ul>`;
    case "list_item":
      return html`<li>${all(token.tokens, t)}</li>`;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "code":
      return html`<div class="code"><div class="muted">${token.lang}${copyButton(token.text, t)}</div><pre tabindex="0">${token.text}</pre></div>`;
    case "table":
      return table(token, t);
    case "hr":
      return html`<hr>`;
    case "br":
      return html`<br>`;
    case "strong":
      return html`<strong>${all(token.tokens, t)}</strong>`;
    case "em":
      return html`<em>${all(token.tokens, t)}</em>`;
    case "del":
      return html`<del>${all(token.tokens, t)}</del>`;
    case "codespan":
      return html`<code>${token.text}</code>`;
    case "link":
      // An image inside a link, such as a badge, is only its label: a link of its own would take the click.
      return link(
        token.href,
        (token.tokens as MarkedToken[]).map((part) => (part.type === "image" ? imageLabel(part, t) : one(part, t))),
      );
    case "image":
      // Never loaded: a model can be talked into putting private text in an image's address.
      return link(token.href, imageLabel(token, t));
    case "html":
      if (/^<br\s*\/?>$/i.test(token.raw)) return html`<br>`;
      return token.block ? html`<p class="plain">${token.raw.trim()}</p>` : token.raw;
    case "text":
      return token.tokens ? all(token.tokens, t) : decodeEntities(token.text);
    case "escape":
      return token.text;
  }
}

let Stream: typeof MarkdownStream | undefined;

/** Fetches the parser, which is a third of the chat's script. Until it has come, or if it cannot, replies are plain. */
export async function loadMarkdown(): Promise<boolean> {
  Stream ??= (await import("./markdown-parser.js").catch(() => undefined))?.MarkdownStream;
  return Boolean(Stream);
}

class Markdown extends AsyncDirective {
  #stream?: MarkdownStream;
  #latest = "";

  render(text: string, finished: boolean, t: Strings): unknown {
    this.#latest = text;
    if (!Stream) {
      loadMarkdown().then((loaded) => {
        if (loaded && text === this.#latest && this.isConnected) this.setValue(this.render(text, finished, t));
      });
      return html`<p class="plain">${text}</p>`;
    }
    this.#stream ??= new Stream();
    return kept(this.#stream.parse(text, finished), t);
  }
}

/** Renders Markdown. While the text is unfinished, only its last blocks are parsed and drawn again. */
export const markdown = directive(Markdown);

export const markdownStyles = css`
  .markdown { overflow-wrap: anywhere; }
  .markdown :is(p, ul, ol, blockquote, .code, .table) { margin: 0 0 0.75em; }
  .markdown > :last-child, blockquote > :last-child, .markdown li > :is(ul, ol) { margin-bottom: 0; }
  .markdown [role="heading"] { margin: 1.2em 0 0.4em; font-weight: 600; line-height: 1.3; }
  .markdown [aria-level="2"] { font-size: 1.35em; }
  .markdown [aria-level="3"] { font-size: 1.17em; }
  .markdown > :first-child { margin-top: 0; }
  strong { font-weight: 600; }
  ul, ol { padding-left: 1.6em; }
  li { margin: 0.2em 0; }
  blockquote { padding-left: 1em; border-left: 3px solid var(--border); color: var(--muted); }
  hr { margin: 1.4em 0; border: 0; border-top: 1px solid var(--border); }
  code { padding: 0.12em 0.35em; border-radius: 5px; background: var(--hover); }
  .plain { white-space: pre-wrap; }
  .code { border-radius: var(--radius); background: var(--surface); }
  .code > div { display: flex; align-items: center; padding: 4px 4px 0 14px; font-size: 0.85em; }
  .code button { margin-left: auto; }
  .code pre { padding: 0 14px 14px; overflow-x: auto; white-space: pre; }
  .table { overflow-x: auto; }
  table { min-width: 60%; border-collapse: collapse; overflow-wrap: break-word; font-size: 0.95em; }
  th, td { padding: 6px 18px 6px 0; border-bottom: 1px solid var(--border); text-align: left; vertical-align: top; }
  th { font-weight: 600; }
  .center { text-align: center; }
  .right { text-align: right; }
`;
