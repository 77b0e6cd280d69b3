/** What Casement's own pages remember in this browser. An empty value means none, or the system's. */
export interface Preferences {
  token: string;
  theme: "" | "light" | "dark";
  lang: string;
}

const KEY = "casement";

function stored(): Partial<Preferences> {
  try {
    return JSON.parse(localStorage.getItem(KEY) ?? "{}");
  } catch {
    return {};
  }
}

export const preferences: Preferences = { token: "", theme: "", lang: "", ...stored() };

/** Why the last sign-in through the OpenID provider failed. */
export let signInError = "";

let changed = () => {};

export function setPreferences(changes: Partial<Preferences>): void {
  Object.assign(preferences, changes);
  try {
    localStorage.setItem(KEY, JSON.stringify({ ...stored(), ...changes }));
  } catch {
    // Where storage is blocked, the choice lasts as long as the page.
  }
  changed();
}

/** The token in a sign-in link, or the text itself if it is a bare token. */
export const tokenIn = (text: string): string => (/[#&]token=([^&\s]+)/.exec(text)?.[1] ?? text).trim();

/** Signs in from `#token=`, which then leaves the address, and calls `render` now and after every change. */
export function watchPreferences(render: () => void): void {
  const takeToken = () => {
    const fragment = new URLSearchParams(location.hash.slice(1));
    const token = fragment.get("token");
    if (!token && !fragment.has("error")) return;
    signInError = fragment.get("error") ?? "";
    history.replaceState(history.state, "", location.pathname + location.search);
    setPreferences(token ? { token } : {});
  };
  takeToken();
  changed = () => {
    document.documentElement.lang = preferences.lang || navigator.language;
    document.documentElement.style.colorScheme = preferences.theme;
    render();
  };
  changed();
  addEventListener("hashchange", takeToken);
  addEventListener("storage", (event) => {
    if (event.key !== KEY) return;
    // Signing out holds for every tab, but signing in as someone else does not take over the tabs that are open.
    const { token, ...rest } = stored();
    Object.assign(preferences, rest, token && preferences.token ? {} : { token: token ?? "" });
    changed();
  });
}
