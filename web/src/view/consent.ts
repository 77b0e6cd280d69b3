/** Links and downloads: the two ways in which a View may act outside its frame, each only with the person's consent. */
import { css, html, type TemplateResult } from "lit";
import { state } from "lit/decorators.js";
import { saveFile } from "../ui/download.js";
import { define, StyledElement } from "../ui/element.js";
import { raise } from "../ui/events.js";
import { translations } from "../ui/i18n.js";
import { base } from "../ui/styles.js";
import { isContents } from "./clean.js";
import { fileName } from "./file-name.js";
import { isObject, isString, type Json } from "./json.js";
import { readResource, stringIn } from "./requests.js";
import { invalid } from "./rpc.js";
import type { Session } from "./session.js";

/** A View knows where the pointer is, and could ask just as it is pressed. */
const ARMING_MS = 500;
const MAX_FILES = 10;
const MAX_URL_LENGTH = 8192;

const text = translations(
  {
    link: "This app wants to open a link.",
    files: "This app wants to save to your device.",
    open: "Open link",
    save: "Download",
    cancel: "Cancel",
    scheme: "A link was refused: only http and https addresses of up to 8,192 characters can be opened.",
  },
  {
    link: "此应用请求打开链接。",
    files: "此应用请求将文件保存到你的设备。",
    open: "打开链接",
    save: "下载",
    cancel: "取消",
    scheme: "链接已被拒绝：只能打开不超过 8192 个字符的 http 或 https 地址。",
  },
);

interface Question {
  title: string;
  details: TemplateResult[];
  yes: string;
  no: string;
  answer(agreed: boolean): void;
}

class Prompt extends StyledElement {
  question!: Question;
  @state() private armed = false;

  override connectedCallback(): void {
    super.connectedCallback();
    setTimeout(() => (this.armed = true), ARMING_MS);
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.question.answer(false);
  }

  protected override render() {
    const { title, details, yes, no, answer } = this.question;
    return html`<div role="alertdialog" aria-labelledby="title" aria-describedby="details">
      <div role="alert"><div id="title">${title}</div><div id="details" class="muted">${details}</div></div>
      <button class="button" @click=${() => answer(false)}>${no}</button>
      <button class="button primary" ?disabled=${!this.armed} @click=${() => answer(true)}>${yes}</button>
    </div>`;
  }

  static override styles = [
    base,
    css`
      :host { display: block; }
      [role="alertdialog"] {
        display: flex;
        flex-wrap: wrap;
        align-items: center;
        justify-content: end;
        gap: 8px;
        padding: 10px 12px;
        border-block: 1px solid var(--border);
        background: var(--surface);
        font-size: 0.93em;
      }
      [role="alert"] { flex: 1 1 240px; min-width: 0; }
      #details { max-height: 6.2em; overflow: auto; overflow-wrap: anywhere; }
      b { color: var(--text); font-weight: 600; }
    `,
  ];
}

define("casement-view-prompt", Prompt);

/** Asks one thing at a time. A question is never replaced, so what was read is what is agreed to. */
function ask({ view, frame }: Session, title: string, yes: string, details: TemplateResult[]) {
  if (!frame || view.promptBox.firstChild) return false;
  const prompt = document.createElement("casement-view-prompt") as Prompt;
  return new Promise<boolean>((answer) => {
    prompt.question = { title, details, yes, no: text(view.language).cancel, answer };
    view.promptBox.append(prompt);
  }).finally(() => prompt.remove());
}

function webUrl(address: string): URL | undefined {
  const url = address.length <= MAX_URL_LENGTH && URL.canParse(address) ? new URL(address) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:") return undefined;
  // `https://bank.example@evil.example` reads as the bank.
  url.username = url.password = "";
  return url;
}

const showUrl = (url: URL) => html`<div>${url.protocol}//<b>${url.host}</b>${url.href.slice(url.origin.length)}</div>`;

function visit(session: Session, url: URL): void {
  session.view.ownerDocument.defaultView?.open(url, "_blank", "noopener,noreferrer");
}

export async function openLink(session: Session, params: Json, gesture: boolean) {
  const { view, threadId } = session;
  const t = text(view.language);
  const url = webUrl(stringIn(params, "url"));
  if (!url) {
    session.notice(t.scheme);
    return { isError: true };
  }
  if (raise(view, "casement-link", { threadId, url: url.href, gesture })) {
    if (!(await ask(session, t.link, t.open, [showUrl(url)]))) return { isError: true };
    visit(session, url);
  }
  session.audit("link", url.href);
  return {};
}

/** A web address is left to the browser. Any other link is a resource of the View's own plugin. */
async function resolve(session: Session, item: unknown): Promise<File | URL> {
  let resource = isObject(item) ? item.resource : undefined;
  if (isObject(item) && item.type === "resource_link") {
    const url = webUrl(stringIn(item, "uri"));
    if (url) return url;
    resource = (await readResource(session, item)).contents[0];
  }
  if (!isObject(resource) || !isContents(resource)) return invalid("Each item must be a resource or a resource_link.");
  const body = isString(resource.text)
    ? resource.text
    : Uint8Array.from(atob(stringIn(resource, "blob")), (byte) => byte.charCodeAt(0));
  // With its own type, a blob of HTML could be opened as a page of the embedding origin.
  return new File([body], fileName(stringIn(resource, "uri")), { type: "application/octet-stream" });
}

export async function download(session: Session, { contents }: Json) {
  if (!Array.isArray(contents) || !contents.length || contents.length > MAX_FILES) {
    return invalid(`contents must be a list of 1 to ${MAX_FILES} items.`);
  }
  const t = text(session.view.language);
  const items = await Promise.all(contents.map((item) => resolve(session, item)));
  const show = (item: File | URL) =>
    item instanceof URL ? showUrl(item) : html`<div><b>${item.name}</b> · ${Math.ceil(item.size / 1000)} kB</div>`;
  if (!(await ask(session, t.files, t.save, items.map(show)))) return { isError: true };
  for (const item of items) {
    if (item instanceof URL) visit(session, item);
    else saveFile(session.view.ownerDocument, item, item.name);
    session.audit("download", item instanceof URL ? item.href : item.name);
  }
  return {};
}
