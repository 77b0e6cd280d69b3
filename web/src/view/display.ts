import type { McpUiDisplayMode as Mode } from "@modelcontextprotocol/ext-apps";
import { raise } from "../ui/events.js";
import type { CasementView } from "./element.js";

const MODES: Mode[] = ["inline", "fullscreen", "pip"];

/** The View that holds each mode other than inline. */
const holders = new Map<Mode, Display>();

/** Where a View is shown. Its shell is lifted into the top layer in place, since moving a frame would reload it. */
export class Display {
  mode: Mode = "inline";
  /** The modes that the View said it supports, if it said. */
  declared?: Mode[];
  /** A View that was just called may choose its mode, until the person chooses one. Others need a gesture. */
  #personChose = false;

  constructor(private readonly view: CasementView) {}

  get available(): Mode[] {
    return this.declared ?? MODES;
  }

  declare(modes: unknown): void {
    const known = MODES.filter((mode) => Array.isArray(modes) && modes.includes(mode));
    this.declared = known.length ? known : undefined;
    if (!this.available.includes(this.mode)) this.set("inline");
    this.view.requestUpdate();
  }

  /** The View asks for a mode, and is told the one in effect. */
  request(wanted: unknown, gesture: boolean): Mode {
    const { view } = this;
    const mode = this.available.find((mode) => mode === wanted);
    const may = mode === "inline" || (gesture && !this.#justLeft) || (view.fresh && !this.#personChose);
    if (mode && may) this.set(mode);
    return this.mode;
  }

  choose(mode: Mode): void {
    this.#personChose = true;
    this.set(mode);
  }

  /** The gesture with which the person left must not serve the View for coming straight back. */
  #justLeft = false;

  leave(): void {
    if (this.mode === "inline") return;
    this.#justLeft = true;
    setTimeout(() => (this.#justLeft = false), 500);
    this.choose("inline");
  }

  set(mode: Mode): void {
    const { view } = this;
    const { shell } = view;
    if (mode === this.mode) return;
    holders.delete(this.mode);
    if (mode !== "inline") {
      holders.get(mode)?.set("inline");
      holders.set(mode, this);
    }
    // The conversation keeps the View's place.
    const place = shell.parentElement as HTMLElement;
    place.style.height = mode === "inline" ? "" : `${place.offsetHeight}px`;
    this.mode = mode;
    shell.dataset.mode = mode;
    shell.popover = null;
    if (mode !== "inline") {
      shell.popover = "manual";
      shell.showPopover();
    }
    view.requestUpdate();
    raise(view, "casement-display-mode", { threadId: view.threadId, mode });
  }
}
