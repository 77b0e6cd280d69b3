import type { Client, Schema } from "../client/index.js";
import type { ToProxy } from "../sandbox/wire.js";
import { createProxy, type ProxyFrame, reserve, waysOf } from "./frames.js";
import type { Session } from "./session.js";

type Template = Schema<"ViewTemplate">;
type Way = Schema<"ViewFrames">;

/** Without `moveBefore`, a frame reloads when it is moved to its View, so nothing is gained by making it early. */
export const canKeepSpare = "moveBefore" in Element.prototype;

/** A proxy frame that was made before its View. It takes the place of the page's earlier one. */
export class Spare implements ProxyFrame {
  readonly element: HTMLIFrameElement;
  readonly port: Promise<MessagePort | undefined>;

  /** The frame goes into `box`, which is inside `holder`. */
  constructor(
    private readonly holder: Element,
    box: Element | ShadowRoot,
    protected readonly way: Way,
    protected readonly template: Template,
  ) {
    reserve.spare?.discard();
    reserve.spare = this;
    ({ element: this.element, port: this.port } = createProxy(box, way, template));
  }

  get isWaiting(): boolean {
    return reserve.spare === this && this.holder.isConnected;
  }

  fits(way: Way, template: Template, session?: Session): boolean {
    const sameDocument = !session || session.view.ownerDocument === this.holder.ownerDocument;
    return (
      this.isWaiting && sameDocument && way.ProxyUrl === this.way.ProxyUrl && template.Allow === this.template.Allow
    );
  }

  /** Loads the View's document with the View in it as text, which runs only once the frame is asked for that View. */
  hold(): void {
    this.post({ method: "hold", url: this.way.ViewUrl, allow: this.template.Allow });
  }

  /** Removes the frame, unless a View has taken it. */
  discard(): void {
    if (reserve.spare === this) reserve.spare = undefined;
    this.holder.remove();
  }

  protected post(message: ToProxy): void {
    this.port.then((port) => port?.postMessage(message));
  }
}

let latest: unknown;

/** Gets frames ready for the View that a tool would open, so that it paints sooner. Neither the tool nor the app's code runs. */
export async function prepare(client: Client, pluginId: string, toolName: string): Promise<void> {
  if (!canKeepSpare) return;
  const reading = client.call("PrepareView", { PluginId: pluginId, ToolName: toolName });
  latest = reading;
  // Whatever is wrong is reported when the View is opened.
  const template = (await reading.catch(() => undefined))?.Template;
  const way = template && waysOf(template)[0];
  if (latest !== reading || !template || !way || reserve.spare?.fits(way, template)) return;
  const holder = document.createElement("div");
  holder.style.cssText = "position:fixed;top:0;left:0;width:0;height:0;overflow:hidden";
  holder.inert = true;
  document.body.append(holder);
  // Frames in a shadow root are not listed in `top.frames`, where a View could find them.
  new Spare(holder, holder.attachShadow({ mode: "open" }), way, template).hold();
}
