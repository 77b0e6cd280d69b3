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

export function applyPreferences(): void {
  document.documentElement.lang = preferences.lang || navigator.language;
  document.documentElement.style.colorScheme = preferences.theme;
}

/** Calls `render` now and after every change. */
export function watchPreferences(render: () => void): void {
  changed = () => {
    applyPreferences();
    render();
  };
  changed();
  addEventListener("storage", (event) => {
    if (event.key !== KEY) return;
    // Signing out holds for every tab, but signing in as someone else does not take over the tabs that are open.
    const { token, ...rest } = stored();
    Object.assign(preferences, rest, token && preferences.token ? {} : { token: token ?? "" });
    changed();
  });
}
