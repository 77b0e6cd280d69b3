/**
 * The script of a document that has a View's origin and policy, and holds the View as text. What takes time but runs none of
 * the View's code is done here before anyone asks for it.
 */
import { compileAhead } from "./compile.js";
import { HELD, RELEASE } from "./wire.js";

let html: string = JSON.parse(document.scripts[0]?.text ?? "");

// `document.open()` drops this listener.
addEventListener("message", ({ source, data }) => {
  if (source !== parent || data !== RELEASE) return;
  // A View that reloads must get the document that runs at once.
  history.replaceState(null, "", location.pathname);
  document.open();
  document.write(html);
  document.close();
});
parent.postMessage(HELD, "*");

compileAhead(html, (inline, external) => {
  const parts = html.split(inline);
  if (parts.length === 2) html = parts.join(external);
});
