import type { Schema } from "../client/index.js";
import { recall, remember } from "../ui/storage.js";

type App = Schema<"ToolDescription">;

const KEY = "casement-last-app";

export const nameOf = (app: App) => JSON.stringify([app.PluginId, app.ToolName]);

export const rememberOpened = (app: App) => remember("localStorage", KEY, nameOf(app));

/** The app that was last opened in this browser, or else the first. */
export function likeliest(apps: App[]): App | undefined {
  const last = recall("localStorage", KEY);
  return apps.find((app) => nameOf(app) === last) ?? apps[0];
}
