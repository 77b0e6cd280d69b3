import "./chat/element.js";
import type { CasementViewElement } from "./elements.js";
import "./ui/approval-prompt.js";
import { CasementView } from "./view/index.js";

export { CasementError, Client } from "./client/index.js";
export { prepare } from "./view/index.js";

CasementView satisfies new () => CasementViewElement;
