import type { Client } from "../dist/client/index.js";
import type { CasementApprovalPromptElement, CasementChatElement, CasementViewElement } from "../dist/elements.js";

export type * from "../dist/client/index.js";
export { CasementError, Client } from "../dist/client/index.js";
export type * from "../dist/elements.js";
export type { CasementEventDetails, CasementEventMap } from "../dist/ui/events.js";

/** Gets frames ready for the View that a tool would open, so that it paints sooner. The tool is not called. */
export function prepare(client: Client, pluginId: string, toolName: string): Promise<void>;

declare global {
  interface HTMLElementTagNameMap {
    "casement-chat": CasementChatElement;
    "casement-view": CasementViewElement;
    "casement-approval-prompt": CasementApprovalPromptElement;
  }
}
