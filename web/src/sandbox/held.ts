/**
 * The script of a document that has a View's origin and policy, and holds the View as text. What takes time but runs none of
 * the View's code is done here before anyone asks for it.
 */
import { compileAhead } from "./compile.js";
import { warmUp } from "./warm.js";
import { HELD, RELEASE } from "./wire.js";

const view = JSON.parse(document.scripts[0]?.text ?? "");
const compiling = compileAhead(view);
warmUp(view);
// A View that reloads must get the document that runs at once.
history.replaceState(null, "", location.pathname);

// `document.open()` drops this listener.
addEventListener("message", async ({ source, data }) => {
  if (source !== parent || data !== RELEASE) return;
  // Finishing takes less time than starting again.
  const html = await compiling;
  document.open();
  document.write(html);
  document.close();
});
parent.postMessage(HELD, "*");
