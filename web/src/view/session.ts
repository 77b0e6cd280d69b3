import type { McpUiResourceMeta } from "@modelcontextprotocol/ext-apps";
import { appOf, type Client, isFinal, type Reply, type Schema } from "../client/index.js";
import { type FromProxy, type ProxySignal, RESOURCE_READY, type ToProxy } from "../sandbox/wire.js";
import { raise } from "../ui/events.js";
import { Bridge } from "./bridge.js";
import { followCall } from "./call.js";
import { cleanResult } from "./clean.js";
import type { CasementView } from "./element.js";
import { onBypassFlood, openProxy, rememberUnreachable, waysOf } from "./frames.js";
import { Journal, type Problem, preview } from "./journal.js";
import { type Json, parseObject } from "./json.js";
import { MALFORMED } from "./rpc.js";

export const STAGES = ["read", "proxy", "load", "handshake", "result", "running"] as const;
export type Stage = (typeof STAGES)[number];

/** The backend gives up on a template sooner; this covers a backend that says nothing. */
const READ_MS = 60_000;
const MAX_AUDITED = 25;
/** The browser reports a gesture for several seconds. One click is good for one act. */
const GESTURE_REST_MS = 1000;

/** One life of a View, from reading its description to removing its frame. */
export class Session {
  readonly journal = new Journal();
  stage: Stage = "read";
  failure?: string;
  description?: Reply<"DescribeView">;
  message?: Schema<"Message">;
  ui: McpUiResourceMeta = {};
  way?: Schema<"ViewFrames">;
  frame?: HTMLIFrameElement;
  /** Whether the frame has something to show. */
  loaded = false;
  /** Absent until the View's document has started. */
  bridge?: Bridge;
  viewState?: string;
  contextUpdates = 0;
  /** Settles when the tool call has been let through or has ended. The backend refuses the View's calls until then. */
  readonly admitted: Promise<void>;

  #admit = () => {};
  #port?: MessagePort;
  #deadline?: number;
  #stopFollowing?: () => void;
  #stopGuarding?: () => void;
  #ended = false;
  #writes: Promise<unknown> = Promise.resolve();
  #audited = new Map<string, Set<string>>();
  #gestureSpentAt = -Infinity;

  constructor(
    readonly view: CasementView,
    readonly client: Client,
    readonly threadId: string,
  ) {
    this.admitted = new Promise((resolve) => {
      this.#admit = resolve;
    });
    this.#start().catch((error: Error) => this.fail(error.message));
  }

  get text() {
    return this.view.text;
  }

  get ids() {
    return { ThreadId: this.threadId, PluginId: (this.message && appOf(this.message)?.PluginId) ?? "" };
  }

  async #start(): Promise<void> {
    this.#enter("read", READ_MS, () => this.fail(this.text.noAnswer));
    const description = await this.client.call("DescribeView", { ThreadId: this.threadId });
    if (this.#ended) return;
    this.description = description;
    this.viewState = description.ViewState ?? undefined;
    this.#onCall(description.Message);
    const lost = (error: Error) => this.fail(error.message);
    this.#stopFollowing = followCall(this.client, description, (message) => this.#onCall(message), lost);
    const template = description.Template;
    if (!template) return this.fail(description.TemplateError ?? this.text.noAnswer);
    this.ui = parseObject(template.Ui) ?? {};
    for (const diagnostic of template.Diagnostics) this.notice(diagnostic);
    this.view.described(this);

    const ways = waysOf(template);
    for (const way of ways) {
      const started = await this.#load(way, template);
      if (this.#ended || this.failure) return;
      // Only a later way that works shows that the earlier ones, and not the whole server, were out of reach.
      if (started) return ways.slice(0, ways.indexOf(way)).forEach(rememberUnreachable);
      this.#removeFrame();
    }
    this.fail(this.text.unreachable(new URL(this.way?.ProxyUrl ?? "").origin));
  }

  /** Resolves to whether the View's document started. */
  async #load(way: Schema<"ViewFrames">, template: Schema<"ViewTemplate">): Promise<boolean> {
    this.way = way;
    this.#enter("proxy");
    const proxy = openProxy(this, way, template);
    const { element } = proxy;
    this.frame = element;
    element.title = this.message?.Title ?? "";
    const port = await proxy.port;
    if (!port || this.frame !== element) return false;
    this.#port = port;
    this.#stopGuarding = onBypassFlood(element, () => this.fail(this.text.flooded));
    this.post({ method: "theme", theme: this.view.scheme });
    this.post({ method: RESOURCE_READY, url: way.ViewUrl, allow: template.Allow });
    return new Promise((resolve) => {
      this.#enter("load", template.HandshakeMs, () => resolve(false));
      const receive = (data: FromProxy) => {
        if ("text" in data) {
          // The first message is the prelude's.
          if (this.bridge) this.bridge.rpc.receive(data.text, data.gesture);
          else this.restart();
          resolve(true);
        } else if (this.bridge) this.#onSignal(data.signal);
        else resolve(false);
      };
      port.onmessage = ({ data }) => receive(data);
      proxy.handOver?.(this, receive);
    });
  }

  /** A new document has started in the frame. */
  restart(): void {
    this.bridge?.close();
    this.bridge = new Bridge(this);
    if (this.stage !== "handshake") this.#awaitHandshake();
  }

  #awaitHandshake(): void {
    const ms = this.description?.Template?.HandshakeMs ?? 0;
    this.#enter("handshake", ms, () => {
      const step = this.bridge?.greeted ? "ui/notifications/initialized" : "ui/initialize";
      this.fail(this.text.missing(step, ms / 1000));
    });
  }

  /** The View has finished its handshake. */
  connected(): void {
    this.loaded = true;
    this.#enter("result");
    if (this.message) this.#onCall(this.message);
  }

  #onSignal(signal: ProxySignal): void {
    if (signal === "loaded") {
      // The time that a large template took to arrive is not held against its handshake.
      if (!this.loaded && this.stage === "handshake") this.#awaitHandshake();
      this.loaded = true;
      this.view.requestUpdate();
    } else if (signal === "lost" || signal === "flooded") this.fail(this.text[signal]);
    else this.notice(signal === "malformed" ? MALFORMED : "Messages were dropped because the app sent too many.");
  }

  #onCall(message: Schema<"Message">): void {
    const changed = message.Status !== this.message?.Status;
    this.message = message;
    if (message.Status !== "pending") this.#admit();
    this.bridge?.delivery?.update(message);
    if (this.stage === "result" && isFinal(message.Status) && !this.failure) {
      this.#enter("running");
      this.view.height.release();
    }
    if (changed) this.view.requestUpdate();
  }

  #enter(stage: Stage, ms?: number, onLate?: () => void): void {
    this.stage = stage;
    clearTimeout(this.#deadline);
    if (onLate) this.#deadline = setTimeout(onLate, ms);
    this.journal.onChange?.();
    this.view.requestUpdate();
  }

  post(message: ToProxy): void {
    this.#port?.postMessage(message);
  }

  /** Runs the View's writes one after another, since the backend may finish concurrent ones in any order. */
  inOrder<Result>(write: () => Result | Promise<Result>): Promise<Result> {
    const result = this.#writes.then(write);
    this.#writes = result.catch(() => {});
    return result;
  }

  /** Returns whether `gesture` is a fresh one, and uses it up. */
  spend(gesture: boolean): boolean {
    const fresh = gesture && this.journal.now - this.#gestureSpentAt > GESTURE_REST_MS;
    if (gesture) this.#gestureSpentAt = this.journal.now;
    return fresh;
  }

  readResult(text: string): Json {
    return cleanResult(parseObject(text) ?? {}, (type) =>
      this.notice(`An unknown or malformed ${type} block was left out.`),
    );
  }

  notice(message: string): void {
    this.problem({ kind: "notice", message: preview(message) });
  }

  problem(problem: Problem): void {
    if (this.journal.problem(problem)) this.view.requestUpdate();
  }

  /** Adds to the audit log, where a View must not be able to write without end. */
  audit(kind: Schema<"ViewReportKind">, detail: string): void {
    const sent = this.#audited.get(kind) ?? new Set();
    if (sent.has(detail) || sent.size >= MAX_AUDITED) return;
    this.#audited.set(kind, sent.add(detail));
    // If the backend is out of reach, there is nobody else to tell.
    this.client.call("ReportViewEvent", { ThreadId: this.threadId, Kind: kind, Detail: detail }).catch(() => {});
  }

  /** Gives up on the View. The call is still followed, so that its text can be shown. */
  fail(reason: string): void {
    if (this.#ended || this.failure) return;
    const { threadId, stage } = this;
    this.failure = reason;
    this.#removeFrame();
    this.problem({ kind: "error", message: reason });
    if (this.description) this.audit("failure", `${stage}: ${reason}`);
    this.view.failed();
    raise(this.view, "casement-error", { threadId, stage, message: reason });
  }

  /** Removes the frame at once. `Bridge.farewell` is the polite thing to await first. */
  end(): void {
    this.#ended = true;
    this.#stopFollowing?.();
    this.#removeFrame();
  }

  #removeFrame(): void {
    clearTimeout(this.#deadline);
    this.bridge?.close();
    this.#port?.close();
    this.#stopGuarding?.();
    this.frame?.remove();
    this.bridge = this.frame = this.#port = undefined;
  }
}
