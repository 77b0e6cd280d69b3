import type { Schema } from "../client/index.js";

type App = Schema<"ToolDescription">;

const KEY = "casement-last-app";

export const nameOf = (app: App) => JSON.stringify([app.PluginId, app.ToolName]);

// Storage throws where the person has turned it off, and the first app is then the likeliest.
export function rememberOpened(app: App): void {
  try {
    localStorage.setItem(KEY, nameOf(app));
  } catch {}
}

/** The app that was last opened in this browser, or else the first. */
export function likeliest(apps: App[]): App | undefined {
  try {
    const last = localStorage.getItem(KEY);
    return apps.find((app) => nameOf(app) === last) ?? apps[0];
  } catch {
    return apps[0];
  }
}
