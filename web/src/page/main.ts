import { html, nothing, render } from "lit";
import { live } from "lit/directives/live.js";
import "../chat/app.js";
import "../chat/element.js";
import type { CasementEventMap } from "../ui/events.js";
import { pause } from "../ui/pause.js";
import { preferences, setPreferences } from "../ui/preferences.js";
import { preferenceRows, signInForm } from "./account.js";
import "./page.css";
import { startPage } from "./session.js";

const conversationInPath = () => /^\/c\/([^/]+)/.exec(location.pathname)?.[1] ?? "";

/** A new address keeps the browser busy for as long as a frame, so it waits for an app that is being opened. */
const ADDRESS_DELAY_MS = 200;

type Announcement = CasementEventMap["casement-conversation"];

let lateAddress: number | undefined;

function showAddress({ conversationId, title }: Announcement["detail"]): void {
  document.title = title ? `${title} · Casement` : "Casement";
  if (conversationId === conversationInPath()) return;
  history.pushState(null, "", conversationId ? `/c/${conversationId}` : "/");
  draw();
}

function onConversation({ detail }: Announcement): void {
  clearTimeout(lateAddress);
  if (pause) lateAddress = setTimeout(showAddress, ADDRESS_DELAY_MS, detail);
  else showAddress(detail);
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
