import { html, nothing, render } from "lit";
import { live } from "lit/directives/live.js";
import "../chat/app.js";
import "../chat/element.js";
import type { CasementEventMap } from "../ui/events.js";
import { preferences, setPreferences } from "../ui/preferences.js";
import { preferenceRows, signInForm } from "./account.js";
import "./page.css";
import { startPage } from "./session.js";

const conversationInPath = () => /^\/c\/([^/]+)/.exec(location.pathname)?.[1] ?? "";

function onConversation({ detail }: CasementEventMap["casement-conversation"]): void {
  const { conversationId, title } = detail;
  document.title = title ? `${title} · Casement` : "Casement";
  if (conversationId !== conversationInPath())
    history.pushState(null, "", conversationId ? `/c/${conversationId}` : "/");
}

function signOut(): void {
  history.pushState(null, "", "/");
  document.title = "Casement";
  setPreferences({ token: "" });
}

function draw(): void {
  const { lang } = document.documentElement;
  const page = html`
    <casement-chat autofocus .token=${preferences.token} .conversationId=${live(conversationInPath())}
      theme=${preferences.theme || nothing} lang=${lang} @casement-conversation=${onConversation}>
      ${preferenceRows(lang, signOut)}
      ${signInForm(lang)}
    </casement-chat>`;
  render(page, document.body);
}

startPage(draw);
addEventListener("popstate", () => {
  if (!conversationInPath()) document.title = "Casement";
});
