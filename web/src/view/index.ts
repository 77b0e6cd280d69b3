import { define } from "../ui/element.js";
import { CasementView } from "./element.js";

export { CasementView };

declare global {
  interface HTMLElementTagNameMap {
    "casement-view": CasementView;
  }
}

define("casement-view", CasementView);
