import type { DetailedHTMLProps, HTMLAttributes } from "react";
import type { CasementBaseElement, CasementEventMap } from "./index.js";

type Listeners = { [Name in keyof CasementEventMap as `on${Name}`]?: (event: CasementEventMap[Name]) => void };

type Props<Name extends keyof HTMLElementTagNameMap, Attributes> = Attributes &
  Listeners &
  Pick<CasementBaseElement, "server" | "token" | "client" | "theme"> &
  DetailedHTMLProps<HTMLAttributes<HTMLElementTagNameMap[Name]>, HTMLElementTagNameMap[Name]>;

declare module "react" {
  namespace JSX {
    interface IntrinsicElements {
      "casement-chat": Props<
        "casement-chat",
        { "conversation-id"?: string; "no-sidebar"?: boolean; "view-max-height"?: number }
      >;
      "casement-view": Props<"casement-view", { "thread-id": string; "max-height"?: number; live?: boolean }>;
      "casement-approval-prompt": Props<"casement-approval-prompt", { "conversation-id": string }>;
    }
  }
}
