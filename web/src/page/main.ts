import { html, nothing, render } from "lit";
import { live } from "lit/directives/live.js";
import "../chat/app.js";
import "../chat/element.js";
import type { CasementEventMap } from "../ui/events.js";
import { translations } from "../ui/i18n.js";
import { preferences, setPreferences, tokenIn, watchPreferences } from "../ui/preferences.js";
import { base } from "../ui/styles.js";
import "./page.css";

const text = translations(
  {
    theme: "Theme",
    lang: "Language",
    system: "System",
    light: "Light",
    dark: "Dark",
    signOut: "Sign out",
    thisBrowser: "This browser",
    howTo: "Open the link that Casement printed when it started, or make a token and paste it here:",
    token: "Token or sign-in link",
    signIn: "Sign in",
  },
  {
    theme: "主题",
    lang: "语言",
    system: "跟随系统",
    light: "浅色",
    dark: "深色",
    signOut: "退出登录",
    thisBrowser: "此浏览器",
    howTo: "请打开 Casement 启动时输出的链接，或生成一个令牌并粘贴到这里：",
    token: "令牌或登录链接",
    signIn: "登录",
  },
);

const conversationInPath = () => /^\/c\/([^/]+)/.exec(location.pathname)?.[1] ?? "";

function onConversation({ detail }: CasementEventMap["casement-conversation"]): void {
  const { conversationId, title } = detail;
  document.title = title ? `${title} · Casement` : "Casement";
  if (conversationId !== conversationInPath())
    history.pushState(null, "", conversationId ? `/c/${conversationId}` : "/");
}

function signIn(event: SubmitEvent): void {
  event.preventDefault();
  const form = event.target as HTMLFormElement;
  setPreferences({ token: tokenIn(String(new FormData(form).get("token"))) });
  form.reset();
}

function signOut(): void {
  history.pushState(null, "", "/");
  document.title = "Casement";
  setPreferences({ token: "" });
}

function choice(name: "theme" | "lang", label: string, options: Record<string, string>) {
  const choose = (event: Event) => setPreferences({ [name]: (event.target as HTMLSelectElement).value });
  return html`<div class="preference" slot="settings">
    <label for=${name}>${label}</label>
    <select id=${name} @change=${choose}>
      ${Object.entries(options).map(([value, words]) => html`<option value=${value} .selected=${value === preferences[name]}>${words}</option>`)}
    </select>
  </div>`;
}

function draw(): void {
  const { lang } = document.documentElement;
  const t = text(lang);
  const page = html`
    <casement-chat autofocus .token=${preferences.token} .conversationId=${live(conversationInPath())}
      theme=${preferences.theme || nothing} lang=${lang} @casement-conversation=${onConversation}>
      ${choice("theme", t.theme, { "": t.system, light: t.light, dark: t.dark })}
      ${choice("lang", t.lang, { "": t.system, en: "English", "zh-CN": "简体中文" })}
      <div class="preference" slot="settings">${t.thisBrowser}<button class="button" @click=${signOut}>${t.signOut}</button></div>
      <form class="sign-in" slot="signed-out" @submit=${signIn}>
        ${t.howTo}
        <pre>casement token --user NAME</pre>
        <div>
          <input name="token" type="password" required autocomplete="off" aria-label=${t.token} placeholder=${t.token}>
          <button class="button primary">${t.signIn}</button>
        </div>
      </form>
    </casement-chat>`;
  render(page, document.body);
}

document.adoptedStyleSheets = [base.styleSheet as CSSStyleSheet];
watchPreferences(draw);
addEventListener("popstate", draw);
