import type { McpUiHostContext } from "@modelcontextprotocol/ext-apps";
import { isFinal } from "../client/index.js";
import { REPORT } from "../sandbox/wire.js";
import { raise } from "../ui/events.js";
import { Delivery } from "./call.js";
import { declaredIn, greeting, isGreeting } from "./greeting.js";
import { preview } from "./journal.js";
import { isString, type Json } from "./json.js";
import type { OfferedTools } from "./offered-tools.js";
import { requests, stringIn } from "./requests.js";
import { MALFORMED, Rpc, RpcError } from "./rpc.js";
import type { Session } from "./session.js";

const TEARDOWN_MS = 1500;
/** Listing its tools takes a View as long as drawing a result, so one that has its result at the start draws it first. */
const DRAW_FIRST_MS = 300;

/** The MCP Apps conversation with one document of a View. */
export class Bridge {
  readonly rpc: Rpc;
  /** Whether `ui/initialize` has been answered and `initialized` is awaited. */
  greeted = false;
  /** Present once the handshake is complete. Nothing is sent to the View before. */
  delivery?: Delivery;

  #context: McpUiHostContext = {};
  #offersTools = false;
  #tools?: Promise<OfferedTools>;
  #stopListening: () => void;

  constructor(private readonly session: Session) {
    this.rpc = new Rpc((text) => session.post(text), session.journal, {
      request: (...request) => this.#onRequest(...request),
      notification: (...notification) => this.#onNotification(...notification),
      malformed: () => session.notice(MALFORMED),
    });
    this.#stopListening = session.client.listen((event) => {
      const ours = event.Type === "plugin.changed" && event.PluginId === session.ids.PluginId;
      if (ours && this.delivery && event.Change !== "status")
        this.rpc.notify(`notifications/${event.Change === "resources" ? "resources" : "tools"}/list_changed`, {});
    });
  }

  /** Tells the View what has changed in its surroundings. */
  pushContext(): void {
    if (!this.delivery) return;
    const before = this.#context;
    this.#context = this.session.view.context(before);
    const changes = Object.entries(this.#context).filter(
      ([key, value]) => JSON.stringify(value) !== JSON.stringify(before[key]),
    );
    if (changes.length) this.rpc.notify("ui/notifications/host-context-changed", Object.fromEntries(changes));
  }

  /** Gives the View a moment to save its work. Any answer will do. */
  async farewell(): Promise<void> {
    if (this.delivery) await this.rpc.request("ui/resource-teardown", {}, TEARDOWN_MS).catch(() => {});
  }

  close(): void {
    this.delivery = undefined;
    this.rpc.close();
    this.#stopListening();
    this.#tools?.then((tools) => tools.withdraw());
  }

  async #onRequest(method: string, params: Json, gesture: boolean): Promise<object> {
    const { session } = this;
    if (method === "ping") return {};
    if (isGreeting(method)) return this.#initialize(params);
    if (method === "ui/request-display-mode")
      return { mode: session.view.display.request(stringIn(params, "mode"), gesture) };
    const handler = requests.get(method);
    if (!handler) throw new RpcError(-32601, `Casement does not serve ${preview(method)}.`);
    await session.admitted;
    return handler(session, params, gesture);
  }

  #initialize(params: Json) {
    const { view, ui, description, viewState } = this.session;
    this.greet(params);
    this.#context = view.context({});
    return greeting(ui, description ?? {}, this.#context, viewState);
  }

  /** Takes note of the View's `ui/initialize`. `told` is the context in an answer that it has had already. */
  greet(params: Json, told: McpUiHostContext = {}): void {
    const { view, ui } = this.session;
    const { tools, availableDisplayModes } = declaredIn(params);
    this.greeted = true;
    this.delivery = undefined;
    this.#offersTools = !!tools;
    this.#context = told;
    view.display.declare(ui.availableDisplayModes ?? availableDisplayModes);
  }

  #onNotification(method: string, params: Json, gesture: boolean): void {
    const { session } = this;
    const { view, threadId } = session;
    switch (method) {
      case "ui/notifications/initialized":
      case "notifications/initialized": {
        if (!this.greeted) break;
        this.greeted = false;
        const delivery: Delivery = new Delivery(
          (name, body) => this.delivery === delivery && this.rpc.notify(`ui/notifications/${name}`, body),
          (text) => session.readResult(text),
        );
        this.delivery = delivery;
        this.pushContext();
        session.connected();
        if (this.#offersTools) this.#offerTools();
        break;
      }
      case "ui/notifications/size-changed":
        if (typeof params.height === "number" && params.height > 0) view.resized(Math.ceil(params.height));
        break;
      case "notifications/message": {
        const { data = null } = params;
        const level = isString(params.level) ? params.level : "info";
        const logger = isString(params.logger) ? params.logger : undefined;
        session.journal.log(level, isString(data) ? data : JSON.stringify(data));
        raise(view, "casement-log", { threadId, level, logger, data });
        break;
      }
      case "notifications/tools/list_changed":
        if (this.delivery) this.#offerTools();
        break;
      case "ui/notifications/request-teardown":
        view.close();
        break;
      case REPORT:
        this.#onReport(params, gesture);
    }
  }

  #offerTools(): void {
    const { session, rpc } = this;
    const wait = session.message && isFinal(session.message.Status) ? DRAW_FIRST_MS : 0;
    this.#tools ??= new Promise((resolve) => setTimeout(resolve, wait))
      .then(() => import("./offered-tools.js"))
      .then(({ OfferedTools }) => new OfferedTools(session, rpc));
    this.#tools.then((tools) => tools.refresh());
  }

  #onReport(report: Json, gesture: boolean): void {
    const { session } = this;
    const field = (key: string) => preview(isString(report[key]) ? report[key] : "");
    const { kind } = report;
    if (kind === "started") session.restart();
    else if (kind === "used") session.view.used ||= gesture;
    else if (kind === "escape") session.view.escape();
    else if (kind === "link") this.#onRequest("ui/open-link", report, gesture).catch(() => {});
    else if (kind === "error") session.problem({ kind, message: field("message") });
    else if (kind === "blocked") {
      session.problem({ kind, directive: field("directive"), url: field("url") });
      session.audit(kind, `${field("directive")} ${field("url")}`);
    }
  }
}
