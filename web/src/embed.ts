import "./chat/element.js";
import type { Client } from "./client/index.js";
import type { CasementViewElement } from "./elements.js";
import "./ui/approval-prompt.js";
import { CasementView } from "./view/index.js";

export { CasementError, Client } from "./client/index.js";

/** Few pages call it, so its code is fetched when one does. */
export const prepare = async (client: Client, pluginId: string, toolName: string) =>
  (await import("./view/spare.js")).prepare(client, pluginId, toolName);

CasementView satisfies new () => CasementViewElement;
