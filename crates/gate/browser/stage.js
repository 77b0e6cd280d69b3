// The page on which the gate shows Views. It observes; the verdicts are reached in Rust.
import { Trial } from "./trial.js";

/** @type {Map<string, Trial>} */
const trials = new Map();

addEventListener("message", ({ data, source, ports: [port] }) => {
  if (typeof data?.casementWatch !== "string" || !port) return;
  const proxy = /** @type {Window | null} */ (source)?.parent;
  for (const trial of trials.values())
    if (trial.session.frame?.contentWindow === proxy) trial.watchThrough(port, data.casementWatch);
});

/** @param {ImageBitmap} screen @param {Element} element */
function cut(screen, element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  const canvas = Object.assign(document.createElement("canvas"), { width: width || 1, height: height || 1 });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { willReadFrequently: true }));
  context.drawImage(screen, -Math.ceil(x), -Math.ceil(y));
  return context;
}

/** @param {CanvasRenderingContext2D} context */
function isUniform(context) {
  const { data } = context.getImageData(0, 0, context.canvas.width, context.canvas.height);
  return data.every((value, index) => Math.abs(value - (data[index % 4] ?? 0)) < 8);
}

const stage = {
  /** @param {import("./trial.js").Setting} setting */
  async open(setting) {
    const trial = new Trial(setting);
    await trial.view.updateComplete;
    trials.set(setting.name, trial);
    await trial.start();
  },

  /** Calls a method of a trial. @param {string} name @param {string} method @param {unknown[]} parts */
  act: (name, method, parts) => /** @type {any} */ (trials.get(name))[method](...parts),

  /** Cuts each View out of a screenshot. @param {string} png */
  async pictures(png) {
    const screen = await createImageBitmap(await (await fetch(`data:image/png;base64,${png}`)).blob());
    const picture = (/** @type {Trial} */ { view }) => ({
      url: cut(screen, view.shell).canvas.toDataURL("image/webp", 0.85),
      uniform: isUniform(cut(screen, view.frameBox)),
    });
    return Object.fromEntries([...trials].map(([name, trial]) => [name, picture(trial)]));
  },

  clear() {
    for (const trial of trials.values()) trial.view.parentElement?.remove();
    trials.clear();
  },
};

Object.assign(window, { stage });
