import { REPORT } from "../sandbox/wire.js";
import type { Journal } from "./journal.js";
import { isObject, isString, type Json, parseObject } from "./json.js";

const MAX_OPEN_REQUESTS = 256;
export const MALFORMED = "The app sent a message that is not valid JSON-RPC.";

export class RpcError extends Error {
  constructor(
    readonly rpcCode: number,
    message: string,
  ) {
    super(message);
  }
}

export function invalid(message: string): never {
  throw new RpcError(-32602, message);
}

/** 1e999 is read as Infinity, which could not be written back. */
const isId = (id: unknown): id is string | number => isString(id) || Number.isFinite(id);

export interface Handlers {
  request(method: string, params: Json, gesture: boolean): Promise<object>;
  notification(method: string, params: Json, gesture: boolean): void;
  malformed(): void;
}

/** JSON-RPC with one document of a View. A reload gets a new one, so that late answers cannot meet reused ids. */
export class Rpc {
  #post?: (text: string) => void;
  #waiting = new Map<unknown, (answer: Json, text: string) => void>();
  #nextId = 0;
  #open = 0;

  constructor(
    post: (text: string) => void,
    private readonly journal: Journal,
    private readonly handlers: Handlers,
  ) {
    this.#post = post;
  }

  close(): void {
    this.#post = undefined;
    for (const settle of this.#waiting.values()) settle({ error: { message: "The app was closed." } }, "");
  }

  notify(method: string, params: object): void {
    this.journal.exchange("host", method, this.#send({ method, params }));
  }

  request(method: string, params: object, timeoutMs: number): Promise<Json> {
    const id = this.#nextId++;
    const exchange = this.journal.exchange("host", method, this.#send({ id, method, params }));
    return new Promise((resolve, reject) => {
      const settle = ({ result, error }: Json, text = "") => {
        clearTimeout(timer);
        this.#waiting.delete(id);
        this.journal.answer(exchange, text, !isObject(result));
        if (isObject(result)) resolve(result);
        else reject(new Error(isObject(error) && isString(error.message) ? error.message : "The app sent no result."));
      };
      const timer = setTimeout(() => settle({ error: { message: "The app did not answer in time." } }), timeoutMs);
      this.#waiting.set(id, settle);
    });
  }

  receive(text: string, gesture: boolean): void {
    const message = parseObject(text);
    // Libraries inside a View post all sorts of things to their parent.
    if (message?.jsonrpc !== "2.0") return void this.journal.exchange("view", "?", text);
    const { id, method } = message;
    const params = message.params ?? {};
    if (method === undefined && ("result" in message || "error" in message)) this.#waiting.get(id)?.(message, text);
    else if (isId(id)) this.#serve(id, method, params, text, gesture);
    else if (id != null || !isString(method) || !isObject(params)) this.handlers.malformed();
    else {
      if (method !== REPORT) this.journal.exchange("view", method, text);
      this.handlers.notification(method, params, gesture);
    }
  }

  async #serve(id: string | number, method: unknown, params: unknown, text: string, gesture: boolean): Promise<void> {
    const exchange = this.journal.exchange("view", isString(method) ? method : "?", text);
    try {
      if (++this.#open > MAX_OPEN_REQUESTS)
        throw new Error(`At most ${MAX_OPEN_REQUESTS} requests may be open at once.`);
      if (!isString(method)) throw new RpcError(-32600, "A request needs a method.");
      const fields = isObject(params) ? params : invalid("params must be an object.");
      const result = await this.handlers.request(method, fields, gesture);
      // Writing a result fails if it is nested too deeply.
      this.journal.answer(exchange, this.#send({ id, result }), false);
    } catch (thrown) {
      const { rpcCode = -32000, message } = thrown as RpcError;
      this.journal.answer(exchange, this.#send({ id, error: { code: rpcCode, message } }), true);
    }
    this.#open--;
  }

  #send(message: Json): string {
    const text = JSON.stringify({ jsonrpc: "2.0", ...message });
    this.#post?.(text);
    return text;
  }
}
