/** A new process loads fonts, locale data and drawing code when they are first used, and waits for the browser each time. */

const SAMPLE =
  "<h1>A</h1><p>A <b>A</b> <i>A</i> <code>A</code></p><button>A</button><input><svg><path d='M0 0l9 9'/></svg>";
const FONT_FAMILY = /font-(?:family|sans|mono):([^;{}<>`]{1,200})[;}]/g;
const MAX_FAMILIES = 8;

/** Uses them once in this document, which has no font of its own to fetch and is about to be replaced. */
export function warmUp(view: string): void {
  const named = new Set(Array.from(view.matchAll(FONT_FAMILY), ([, family = ""]) => family));
  // An author's test may look into the frame before the View is there.
  const unseen = document.documentElement.appendChild(document.createElement("div")).attachShadow({ mode: "closed" });
  const canvas = document.createElement("canvas").getContext("2d");
  for (const family of ["system-ui", "Helvetica, Arial, sans-serif", ...named].slice(0, MAX_FAMILIES)) {
    const box = Object.assign(document.createElement("div"), { innerHTML: SAMPLE });
    Object.assign(box.style, { display: "flex", height: "10px", fontFamily: family });
    unseen.append(box);
    if (canvas) Object.assign(canvas, { font: `12px ${family}` }).fillText("A", 9, 9);
  }
  new Date().toLocaleString();
  new Intl.NumberFormat().format(0.5);
}
