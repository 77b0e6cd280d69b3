import { css, html } from "lit";
import { dialog, dialogStyles } from "../chat/dialog.js";
import { strings } from "../chat/strings.js";
import { common } from "../chat/styles.js";
import { CasementError, Client, type Reply } from "../client/index.js";
import { define, StyledElement } from "../ui/element.js";
import { translations } from "../ui/i18n.js";
import { revealInvisible } from "../ui/json.js";
import { applyPreferences, preferences, setPreferences, watchPreferences } from "../ui/preferences.js";
import { recall, remember } from "../ui/storage.js";
import { base, tokens } from "../ui/styles.js";

const text = translations(
  {
    title: "Switch account?",
    question: (present: string, other: string) =>
      `You are signed in as ${present}, and this link signs in as ${other}. Whoever made the link can read what you write in that account.`,
    unusable: "This sign-in link does not work",
    failed: "Signing in did not work. Try again.",
    stay: "Stay signed in",
    change: "Switch account",
  },
  {
    title: "切换账号？",
    question: (present, other) =>
      `你当前以 ${present} 的身份登录，而此链接会以 ${other} 的身份登录。生成此链接的人可以看到你在该账号中写下的内容。`,
    unusable: "此登录链接无法使用",
    failed: "登录未成功，请重试。",
    stay: "保持当前登录",
    change: "切换账号",
  },
);

/** Why the last sign-in through the OpenID provider failed. */
export let signInError = "";

const AWAY_KEY = "casement-at-provider";

export function signInWithProvider(): void {
  remember("sessionStorage", AWAY_KEY, "yes");
  location.assign(`/auth/login?${new URLSearchParams({ next: location.pathname + location.search })}`);
}

type Session = Reply<"DescribeSession">;

const sessionOf = (token: string): Promise<Session | CasementError> =>
  new Client("", token).call("DescribeSession", {}).catch((error) => error);

const nameOf = ({ UserId, Tenant }: Session) => (Tenant ? `${UserId} (${Tenant})` : UserId);

/** Shows `content` in the chat's colours, which the page itself does not have. */
class Themed extends StyledElement {
  content: unknown;

  protected override render() {
    return this.content;
  }

  static override styles = [
    common,
    dialogStyles,
    tokens,
    css`footer { display: flex; justify-content: end; gap: 8px; margin-top: 16px; } p { overflow-wrap: anywhere; }`,
  ];
}
define("casement-sign-in-question", Themed);

/** Resolves to whether the person chose to switch. The focus starts on the button that closes the question. */
function ask(title: string, message: string, maySwitch: boolean): Promise<boolean> {
  const t = text(document.documentElement.lang);
  const element = document.body.appendChild(new Themed());
  element.setAttribute("theme", preferences.theme);
  return new Promise((resolve) => {
    const answer = (switches: boolean) => () => {
      element.remove();
      resolve(switches);
    };
    const body = html`<p>${revealInvisible(message)}</p>
      <footer>
        <button class="button" ?hidden=${!maySwitch} @click=${answer(true)}>${t.change}</button>
        <button class="button primary" @click=${answer(false)}>${t.stay}</button>
      </footer>`;
    element.content = dialog(title, body, strings(document.documentElement.lang), answer(false));
  });
}

/** Any site can link here with a token of its own, so a link never takes the place of another user's session unasked. */
async function mayReplaceSession(token: string): Promise<boolean> {
  const t = text(document.documentElement.lang);
  const [present, other] = await Promise.all([sessionOf(preferences.token), sessionOf(token)]);
  if (present instanceof CasementError) return present.isAuthFailure || ask(t.unusable, present.message, false);
  if (other instanceof CasementError) return ask(t.unusable, other.message, false);
  const isSameUser = present.UserId === other.UserId && present.Tenant === other.Tenant;
  return isSameUser || ask(t.title, t.question(nameOf(present), nameOf(other)), true);
}

/** Acts on `#token=` or `#error=`, which then leaves the address. */
async function followSignInLink(): Promise<void> {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const token = fragment.get("token");
  const error = fragment.get("error");
  const wasAway = recall("sessionStorage", AWAY_KEY);
  if (wasAway) remember("sessionStorage", AWAY_KEY, "");
  if (!token && !error) return;
  // Any site can link here with words of its own, which would look like ours.
  signInError = error ? (wasAway ? error : text(document.documentElement.lang).failed) : "";
  history.replaceState(history.state, "", location.pathname + location.search);
  const accepted = token && (!preferences.token || preferences.token === token || (await mayReplaceSession(token)));
  setPreferences(accepted ? { token } : {});
}

/** Calls `draw` once it is known who is signed in, and after every change of that or of another preference. */
export async function startPage(draw: () => void): Promise<void> {
  document.adoptedStyleSheets = [base.styleSheet as CSSStyleSheet];
  applyPreferences();
  await followSignInLink();
  watchPreferences(draw);
  addEventListener("hashchange", followSignInLink);
  addEventListener("popstate", draw);
}
