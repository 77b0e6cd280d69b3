// What an embedding page may rely on. Any other member of an element is Casement's own.
import type { Client, TokenSource } from "./client/index.js";

export interface CasementBaseElement extends HTMLElement {
  /** Casement's address. By default, the page's own origin. */
  server?: string;
  /** Another token or function starts the element afresh, so keep the function the same between renders. */
  token?: TokenSource;
  /** Takes the place of `server` and `token`. */
  client?: Client;
  /** By default, the system's. */
  theme?: "light" | "dark";
}

export interface CasementChatElement extends CasementBaseElement {
  /** The conversation on show; empty for a new one. It follows the person's choice. */
  conversationId: string;
  /** Leaves out the list of conversations. */
  noSidebar: boolean;
  /** The height in pixels past which an inline View scrolls. */
  viewMaxHeight?: number;
}

export interface CasementViewElement extends CasementBaseElement {
  threadId: string;
  /** The height in pixels past which the View scrolls. */
  maxHeight: number;
  /** The call was made just now, so the View starts at once and may open in the mode that it prefers. */
  live: boolean;
  /** Tells the View that it is about to be removed, and waits briefly for its answer. */
  teardown(): Promise<void>;
}

export interface CasementApprovalPromptElement extends CasementBaseElement {
  conversationId: string;
}
