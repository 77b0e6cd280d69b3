import { html, nothing, render } from "lit";
import { keyed } from "lit/directives/keyed.js";
import { preferenceRows, signInForm } from "../page/account.js";
import "../page/page.css";
import { startPage } from "../page/session.js";
import { preferences, setPreferences } from "../ui/preferences.js";
import "./app.js";

function draw(): void {
  const { lang } = document.documentElement;
  const { token, theme } = preferences;
  const page = html`<casement-console .token=${token} .search=${location.search} theme=${theme || nothing} lang=${lang}>
    ${preferenceRows(lang, () => setPreferences({ token: "" }))} ${signInForm(lang)}
  </casement-console>`;
  // A new element for each token, so that nothing one person was shown stays for the next.
  render(keyed(token, page), document.body);
}

startPage(draw);
