import type { Client } from "../client/index.js";
import { RESOURCE_READY, type ToProxy } from "../sandbox/wire.js";
import { spare } from "./frames.js";

/** How long a View that was started waits for its element after the call has ended. */
const CLAIM_MS = 2000;

/**
 * The person has just opened an app: its View starts in the prepared frame while `running`, the tool call, is under way.
 * Until an element takes the frame, nobody answers the View. One that was granted a domain or a device could act before
 * the call has been let through, so it is not started.
 */
export function headStart(client: Client, pluginId: string, toolName: string, running: Promise<unknown>): void {
  const frame = spare;
  if (frame?.tool.pluginId !== pluginId || frame.tool.toolName !== toolName || !("moveBefore" in frame.holder)) return;
  const { template, way } = frame.tool;
  const granted = Object.values<unknown[]>(JSON.parse(template.Ui).csp ?? {}).some((sources) => sources.length);
  if (granted || template.Allow || frame.viewUrl) return;
  frame.viewUrl = way.ViewUrl;
  // About the size that it will have, for Views that measure themselves once.
  frame.holder.style.width = "min(100vw, 740px)";
  Object.assign(frame.element, { width: "100%", height: "50" });
  frame.port.then((port) =>
    port?.postMessage({ method: RESOURCE_READY, url: way.ViewUrl, allow: template.Allow } satisfies ToProxy),
  );

  // Once an element has taken the frame, the holder is empty and removing it does nothing.
  const discard = () => {
    stopListening();
    frame.holder.remove();
  };
  const stopListening = client.listen(({ Type }) => Type.endsWith(".requested") && discard());
  running.then(() => setTimeout(discard, CLAIM_MS), discard);
}
