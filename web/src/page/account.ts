import { html, nothing } from "lit";
import { until } from "lit/directives/until.js";
import { Client, type Schema } from "../client/index.js";
import { translations } from "../ui/i18n.js";
import { preferences, setPreferences, tokenIn } from "../ui/preferences.js";
import { signInError, signInWithProvider } from "./session.js";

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
    withToken: "Use a token",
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
    withToken: "使用令牌",
  },
);

function signIn(event: SubmitEvent): void {
  event.preventDefault();
  const form = event.target as HTMLFormElement;
  setPreferences({ token: tokenIn(String(new FormData(form).get("token"))) });
  form.reset();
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

const methods: Promise<Partial<Schema<"SignInMethods">>> = fetch("/auth/methods")
  .then((response) => response.json())
  .catch(() => ({}));

export function signInForm(lang: string) {
  const t = text(lang);
  const withToken = html`
    <form @submit=${signIn}>
      ${t.howTo}
      <pre>casement token --user NAME</pre>
      <div>
        <input name="token" type="password" required autocomplete="off" aria-label=${t.token} placeholder=${t.token}>
        <button class="button primary">${t.signIn}</button>
      </div>
    </form>`;
  const withProvider = html`
    <button class="button primary" @click=${signInWithProvider}>${t.signIn}</button>
    <details><summary class="muted">${t.withToken}</summary>${withToken}</details>`;
  return html`<div class="sign-in" slot="signed-out">
    ${signInError ? html`<p role="alert">${signInError}</p>` : nothing}
    ${until(methods.then(({ OpenId }) => (OpenId ? withProvider : withToken)))}
  </div>`;
}

export function preferenceRows(lang: string, onSignOut: () => void) {
  const t = text(lang);
  const signOut = () => {
    // The browser forgets the token even if the server cannot be told to refuse it.
    Client.shared("", preferences.token)
      .call("SignOut", {})
      .catch(() => {});
    onSignOut();
  };
  return html`
      ${choice("theme", t.theme, { "": t.system, light: t.light, dark: t.dark })}
      ${choice("lang", t.lang, { "": t.system, en: "English", "zh-CN": "简体中文" })}
      <div class="preference" slot="settings">${t.thisBrowser}<button class="button" @click=${signOut}>${t.signOut}</button></div>`;
}
