import type { Schema } from "../client/index.js";
import { pauseDrawing } from "../ui/pause.js";
import { waysOf } from "../view/frames.js";
import { canKeepSpare } from "../view/spare.js";
import { Standby } from "../view/standby.js";
import type { Run } from "./conversation.js";
import type { Pane } from "./pane.js";
import { nameOf } from "./recent.js";

type App = Schema<"ToolDescription">;

/** How long a View may run unseen. The SDKs give up on a request after 60 s, and its requests wait all this time. */
const WAIT_MS = 45_000;
/** How long it waits for its element once its call is on record. */
const CLAIM_MS = 3000;
/** How long it is given frames and full priority, in which to load and lay itself out. After that the browser throttles it. */
const AWAKE_MS = 1500;
/** The backend sets a template aside for 3 s, so that the click need not wait for it to be read again. */
const READ_AGAIN_MS = 2000;
/** A View that was compiled whole draws its result sooner. A larger one would not have started by the time of the click. */
const COMPILED_FIRST_BYTES = 512 * 1024;

interface Attempt {
  app: App;
  /** The person has opened the app. */
  opened: boolean;
  /** When its template was last asked for. */
  readAt: number;
  hash?: string;
  start?: Schema<"ViewStart">;
  standby?: Standby;
  holder?: HTMLElement;
  timer?: number;
}

const isDue = ({ start, opened }: Attempt) => start === "ahead" || (start === "opened" && opened);

/** Starts the View of the one app that the person is likely to open, as early as the backend allows. */
export class HeadStart {
  #attempt?: Attempt;
  /** Apps that misbehaved out of sight. They start like any other View from then on. */
  #barred = new Set<string>();

  constructor(private readonly pane: Pane) {}

  get isOn(): boolean {
    return !!this.#attempt && this.#attempt.standby?.isWaiting !== false;
  }

  expect(app: App): void {
    // An app that has been opened is no guess, and keeps its frame.
    if ((this.isOn && this.#attempt?.opened) || this.pane.ownerDocument.hidden) return;
    const attempt = this.#attemptFor(app);
    if (attempt && performance.now() - attempt.readAt > READ_AGAIN_MS) this.#readAgain(attempt).catch(() => {});
  }

  open(app: App, { started, ended }: Run): void {
    const attempt = this.#attemptFor(app);
    if (!attempt) return;
    attempt.opened = true;
    this.#startIfDue(attempt);
    pauseDrawing(ended);
    started.then(
      () => this.#endIn(attempt, CLAIM_MS),
      () => this.#endIn(attempt, 0),
    );
  }

  /** What the backend allowed may no longer hold once a plugin's tools, resources or policy have changed. */
  forget(pluginId: string): void {
    if (this.#attempt?.app.PluginId === pluginId) this.cancel();
  }

  cancel(): void {
    clearTimeout(this.#attempt?.timer);
    this.#attempt?.standby?.discard();
    this.#attempt = undefined;
  }

  #endIn(attempt: Attempt, ms: number): void {
    clearTimeout(attempt.timer);
    attempt.timer = setTimeout(() => attempt === this.#attempt && this.cancel(), ms);
  }

  #attemptFor(app: App): Attempt | undefined {
    const name = nameOf(app);
    if (!canKeepSpare || this.#barred.has(name)) return undefined;
    if (this.isOn && this.#attempt && nameOf(this.#attempt.app) === name) return this.#attempt;
    this.cancel();
    const attempt = { app, opened: false, readAt: 0 };
    this.#attempt = attempt;
    this.#endIn(attempt, WAIT_MS);
    // Whatever is wrong is reported when the View is opened.
    this.#prepare(attempt).catch(() => {});
    return attempt;
  }

  #read(attempt: Attempt) {
    const { PluginId, ToolName } = attempt.app;
    attempt.readAt = performance.now();
    return this.pane.client.call("PrepareView", { PluginId, ToolName });
  }

  async #readAgain(attempt: Attempt): Promise<void> {
    const { Template } = await this.#read(attempt);
    if (attempt !== this.#attempt || attempt.opened || Template.Hash === attempt.hash) return;
    this.cancel();
    this.expect(attempt.app);
  }

  async #prepare(attempt: Attempt): Promise<void> {
    const { backstage, theme, locale, viewMaxHeight } = this.pane;
    const prepared = await this.#read(attempt);
    const [way] = waysOf(prepared.Template);
    if (attempt !== this.#attempt || !way) return;
    const holder = backstage.appendChild(document.createElement("div"));
    const stage = Object.assign(document.createElement("casement-view"), { theme, lang: locale });
    stage.maxHeight = viewMaxHeight ?? stage.maxHeight;
    stage.style.pointerEvents = "none";
    holder.attachShadow({ mode: "closed" }).append(stage);
    await stage.updateComplete;
    if (attempt !== this.#attempt) return holder.remove();
    attempt.holder = holder;
    attempt.hash = prepared.Template.Hash;
    attempt.standby = new Standby(holder, stage, way, prepared, () => this.#barred.add(nameOf(attempt.app)));
    // Opaque origins share a process, so a View that spins there would stop other apps.
    attempt.start = prepared.Start === "ahead" && way.Mode === "opaque" ? "opened" : prepared.Start;
    holder.toggleAttribute("data-awake", true);
    setTimeout(() => holder.toggleAttribute("data-awake", attempt.opened), AWAKE_MS);
    const compilesFirst = !attempt.opened && prepared.Template.Bytes <= COMPILED_FIRST_BYTES;
    if (compilesFirst || !isDue(attempt)) attempt.standby.hold();
    this.#startIfDue(attempt);
  }

  #startIfDue(attempt: Attempt): void {
    if (attempt.opened) attempt.holder?.toggleAttribute("data-awake", true);
    if (isDue(attempt)) attempt.standby?.start();
  }
}
