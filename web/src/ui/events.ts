import type { Schema } from "../client/index.js";

/** The `detail` of each event that the elements raise. All of them bubble and cross shadow roots. */
export interface CasementEventDetails {
  /** A View logged something. */
  "casement-log": { threadId: string; level: string; logger?: string; data: unknown };
  /** A View wants to say something as the user. Cancel it to handle it yourself. */
  "casement-message": { threadId: string; text: string; gesture: boolean };
  /** A link is about to be opened, from a View or from a reply. Cancel it to handle it yourself. */
  "casement-link": { threadId?: string; url: string; gesture?: boolean };
  "casement-size": { threadId: string; height: number };
  "casement-display-mode": { threadId: string; mode: "inline" | "fullscreen" | "pip" };
  /** A call waits for a decision. Cancel it to hide the prompt, and answer with `ResolveApproval` yourself. */
  "casement-approval": { approval: Schema<"Approval"> };
  /** A call waits for an answer from the user. Cancel it to hide the prompt, and answer with `ResolveInput` yourself. */
  "casement-input": { input: Schema<"Input"> };
  /** The chat shows another conversation (with an empty id, a new one), or has learned this one's title. */
  "casement-conversation": { conversationId: string; title: string };
  /** A View failed at a `stage`, or a call failed with a `code`. */
  "casement-error": { threadId?: string; stage?: string; code?: string; message: string };
}

export type CasementEventMap = { [Name in keyof CasementEventDetails]: CustomEvent<CasementEventDetails[Name]> };

declare global {
  interface GlobalEventHandlersEventMap extends CasementEventMap {}
}

/** Raises an event, and returns false if a listener cancelled it. */
export function raise<Name extends keyof CasementEventDetails>(
  target: EventTarget,
  name: Name,
  detail: CasementEventDetails[Name],
): boolean {
  return target.dispatchEvent(new CustomEvent(name, { detail, bubbles: true, composed: true, cancelable: true }));
}
