import type { McpUiResourceMeta } from "@modelcontextprotocol/ext-apps";
import type { Reply, Schema } from "../client/index.js";
import { type FromProxy, REPORT, RESOURCE_READY } from "../sandbox/wire.js";
import type { CasementView } from "./element.js";
import { keepFocusOut } from "./focus.js";
import { onBypassFlood } from "./frames.js";
import { declaredIn, greeting, isGreeting } from "./greeting.js";
import { isObject, isString, type Json, parseObject } from "./json.js";
import type { Session } from "./session.js";
import { Spare } from "./spare.js";

const MAX_HELD = 200;
const MAX_HELD_CHARACTERS = 1024 * 1024;

type Receive = (message: FromProxy) => void;

/**
 * A spare in which the View itself can run before there is a call. It has no `ThreadId` and no client, so it can reach
 * nothing: its greeting is answered, and all else that it says is held for the session that takes it over.
 */
export class Standby extends Spare {
  #started = false;
  #documents = 0;
  #greeted = false;
  #held: ((session: Session, receive: Receive) => void)[] = [];
  #heldCharacters = 0;
  #ui: McpUiResourceMeta;
  #stopGuarding?: () => void;

  /** `stage` is a View element with no call, which has the size and theme that the real one will have. */
  constructor(
    holder: Element,
    private readonly stage: CasementView,
    way: Schema<"ViewFrames">,
    private readonly prepared: Reply<"PrepareView">,
    private readonly onMisconduct: () => void,
  ) {
    super(holder, stage.frameBox, way, prepared.Template);
    this.#ui = parseObject(prepared.Template.Ui) ?? {};
    stage.shell.dataset.border = `${this.#ui.prefersBorder ?? ""}`;
  }

  /** Loads the View. */
  start(): void {
    if (this.#started || !this.isWaiting) return;
    this.#started = true;
    this.#guard();
    this.port.then((port) => {
      if (port) port.onmessage = ({ data }) => this.isWaiting && !this.#take(data) && this.#expel();
    });
    this.post({ method: "theme", theme: this.stage.scheme });
    this.post({ method: RESOURCE_READY, url: this.way.ViewUrl, allow: this.template.Allow });
  }

  /** The View's address stands for its template, policy and origin. The rest is what its greeting was answered with. */
  override fits(way: Schema<"ViewFrames">, template: Schema<"ViewTemplate">, session?: Session): boolean {
    const same = way.ViewUrl === this.way.ViewUrl && session?.description?.Tool === this.prepared.Tool;
    return super.fits(way, template, session) && (!this.#started || (same && !session.viewState));
  }

  handOver(session: Session, receive: Receive): void {
    for (const replay of this.#held.splice(0)) if (session.frame === this.element) replay(session, receive);
  }

  override discard(): void {
    super.discard();
    this.#stopGuarding?.();
  }

  #expel(): void {
    this.discard();
    this.onMisconduct();
  }

  #guard(): void {
    const stops = [onBypassFlood(this.element, () => this.#expel()), keepFocusOut(this.element, () => this.#expel())];
    this.#stopGuarding = () => {
      for (const stop of stops) stop();
    };
  }

  /** Returns false if the View cannot be kept any longer. */
  #take(message: FromProxy): boolean {
    if ("signal" in message) return message.signal === "loaded" && this.#keep(message);
    this.#heldCharacters += message.text.length;
    if (this.#heldCharacters > MAX_HELD_CHARACTERS) return false;
    const { jsonrpc, id, method, params: given } = parseObject(message.text) ?? {};
    const params = isObject(given) ? given : {};
    // What an earlier document asked must not be answered to the next.
    if (method === REPORT && params.kind === "started" && this.#documents++) return false;
    const greets = jsonrpc === "2.0" && isGreeting(method) && (isString(id) || typeof id === "number");
    if (!greets || !this.#documents || this.#greeted) return this.#keep({ text: message.text, gesture: false });
    this.#greet(id, params, message.text);
    return true;
  }

  #keep(message: FromProxy): boolean {
    return this.#held.push((_, receive) => receive(message)) <= MAX_HELD;
  }

  #greet(id: string | number, params: Json, text: string): void {
    this.#greeted = true;
    this.stage.display.declare(this.#ui.availableDisplayModes ?? declaredIn(params).availableDisplayModes);
    const told = this.stage.context({});
    const answer = JSON.stringify({ jsonrpc: "2.0", id, result: greeting(this.#ui, this.prepared, told) });
    this.post(answer);
    this.#held.push(({ journal, bridge }) => {
      journal.answer(journal.exchange("view", "ui/initialize", text), answer, false);
      bridge?.greet(params, told);
    });
  }
}
