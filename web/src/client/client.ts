import { Manager, type Socket } from "socket.io-client";
import { type Action, CasementError, type Reply, type Request, type Schema, type ServerEvent } from "./api.js";
import { type TokenSource, Tokens } from "./token.js";

/** `offline` mends itself. `unauthorized` needs a new token. */
export type ConnectionState = "connecting" | "online" | "offline" | "unauthorized";

/** What the server sends, and a `connection` event for each change of `Client.state`. */
export type ClientEvent = ServerEvent | { Type: "connection"; State: ConnectionState };

interface Follower {
  conversationId: string;
  seq: number;
  /** Where it began, until the server has taken its subscription. Till then `seq` may be past events that it missed. */
  from?: number;
  onEvent(event: ServerEvent): void;
  onLost(error: CasementError): void;
}

const SOCKET_ONLY: string[] = ["Subscribe", "Unsubscribe", "OfferViewTools", "AnswerViewCall"];
const TOKEN_REFUSED = 460001;

/** Casement's API for one user. Its socket is open while something listens or waits for a reply. */
export class Client {
  static #shared = new Set<WeakRef<Client>>();

  /** The client that everything with this server and token uses, so that they share one socket. */
  static shared(server: string, token: TokenSource): Client {
    const url = baseUrl(server);
    for (const reference of Client.#shared) {
      const client = reference.deref();
      if (!client) Client.#shared.delete(reference);
      else if (client.server === url && client.token === token) return client;
    }
    const client = new Client(url, token);
    Client.#shared.add(new WeakRef(client));
    return client;
  }

  /** Without a last slash. */
  readonly server: string;
  state: ConnectionState = "connecting";

  #tokens: Tokens;
  #socket: Socket;
  #listeners = new Set<(event: ClientEvent) => void>();
  #followers = new Set<Follower>();
  #subscribing = new Map<string, Promise<void>>();

  constructor(
    server: string,
    private readonly token: TokenSource,
  ) {
    this.server = baseUrl(server);
    this.#tokens = new Tokens(token);
    this.#socket = this.#createSocket();
  }

  /** Runs an action: over the socket if it is open, and otherwise over HTTP. Rejects with a `CasementError`. */
  async call<A extends Action>(action: A, request: Request<A>): Promise<Reply<A>> {
    const overHttp = async () => this.#answered((await this.#post(`/api/${action}`, request)).json());
    if (SOCKET_ONLY.includes(action)) return this.#emit(action, request);
    if (!this.#socket.connected) return overHttp();
    return this.#emit<Reply<A>>(action, request).catch((error: CasementError) => {
      // The socket closes when its token expires. What only reads, or was never run, can be asked again.
      if (error.isAuthFailure || (error.code === "Unreachable" && action.startsWith("Describe"))) return overHttp();
      throw error;
    });
  }

  /** The token in use. */
  bearer(): Promise<string> {
    return this.#tokens.get();
  }

  /** Streams the audit log as a file. Admins only. */
  exportAudit(request: Schema<"ExportAuditRequest">): Promise<Response> {
    return this.#post("/audit/export", request);
  }

  /** Hears every event on the socket, until the returned function is called. */
  listen(listener: (event: ClientEvent) => void): () => void {
    this.#listeners.add(listener);
    if (!this.#socket.active && this.state !== "unauthorized") this.#socket.connect();
    return () => {
      this.#listeners.delete(listener);
      // An element that is only being moved listens again at once, and keeps the socket.
      if (!this.#listeners.size) setTimeout(() => this.#listeners.size || this.#socket.disconnect(), 1000);
    };
  }

  /**
   * Hears one conversation from `afterSeq` on, across reconnects, until the returned function is called. Unfinished
   * messages and pending approvals are sent again whenever anyone subscribes. After `onLost`, read the conversation
   * afresh and follow it again.
   */
  follow(conversationId: string, afterSeq: number, onEvent: Follower["onEvent"], onLost: Follower["onLost"]) {
    const follower = { conversationId, seq: afterSeq, from: afterSeq, onEvent, onLost };
    // On a socket that follows already, a live event can come before the missed ones. Those then take the follower back.
    let earliest = Infinity;
    const stopListening = this.listen((event) => {
      if (event.Type === "connection" || event.ConversationId !== conversationId) return;
      const seq = event.Seq;
      if (!this.#followers.has(follower) || (seq && seq <= (seq < earliest ? afterSeq : follower.seq))) return;
      if (seq) [follower.seq, earliest] = [seq, Math.min(earliest, seq)];
      onEvent(event);
    });
    this.#followers.add(follower);
    if (this.#socket.connected) this.#subscribe(conversationId);
    return (): void => {
      stopListening();
      this.#followers.delete(follower);
      if (this.#socket.connected && !this.#followersOf(conversationId).length) {
        this.#socket.emit("Unsubscribe", { ConversationId: conversationId }, () => {});
      }
    };
  }

  /** Starts a turn, and resolves once the server has stored the message. `threadId` names the View that wrote it. */
  async send(conversationId: string, text: string, threadId?: string): Promise<void> {
    await this.#online();
    // The turn's events would otherwise overtake the ones that were missed.
    await this.#subscribing.get(conversationId);
    const request: Schema<"ChatRequest"> = {
      RequestId: Math.random().toString(36).slice(2),
      ConversationId: conversationId,
      Contents: [{ Type: "text", Text: text }],
      Incremental: true,
      ThreadId: threadId,
    };
    // The reply tells of a refusal. Waiting for the event too means that followers have the record by then.
    await Promise.all([
      this.#until((event) => {
        const answer = event.Type === "error" ? event.Error : event;
        return "RequestId" in answer && answer.RequestId === request.RequestId;
      }),
      this.#emit("request", { Type: "request", Request: request }),
    ]);
  }

  #createSocket(): Socket {
    const url = new URL(`${this.server}/adp/v2/chat/conn/`);
    let offered: Promise<string>;
    let refusals = 0;
    let tokenExpired = false;
    const manager = new Manager(url.origin, {
      path: url.pathname,
      transports: ["websocket", "polling"],
      tryAllTransports: true,
      autoConnect: false,
      reconnectionDelay: 300,
    });
    const socket = manager.socket("/", {
      auth: (send) => {
        offered = this.#tokens.get();
        // With no token to offer, the server's refusal leads to the same place as a bad one.
        offered.then((token) => send({ token })).catch(() => send({}));
      },
    });
    const renew = async () => {
      const renewed = this.#tokens.replace(offered).catch(() => {
        // A token function can fail for a moment, as when a laptop wakes before its network does.
        refusals = 0;
        setTimeout(() => this.#listeners.size && socket.connect(), 3000);
      });
      if (++refusals < 3 && (await renewed)) socket.connect();
      else this.#setState("unauthorized");
    };
    socket.on("connect", () => {
      refusals = 0;
      for (const id of new Set([...this.#followers].map((follower) => follower.conversationId))) this.#subscribe(id);
      this.#setState("online");
    });
    // An inactive socket was turned away by the server, and will not retry by itself.
    socket.on("connect_error", () => (socket.active ? this.#setState("offline") : renew()));
    socket.on("disconnect", (reason) => {
      if (this.state !== "unauthorized") this.#setState("connecting");
      if (reason === "io server disconnect") tokenExpired ? renew() : socket.connect();
      tokenExpired = false;
    });
    socket.onAny((_name, event: ServerEvent) => {
      if (event.Type === "error" && event.Error.Code === TOKEN_REFUSED) tokenExpired = true;
      this.#dispatch(event);
    });
    return socket;
  }

  #followersOf(conversationId: string): Follower[] {
    return [...this.#followers].filter((follower) => follower.conversationId === conversationId);
  }

  #subscribe(conversationId: string): void {
    const followers = this.#followersOf(conversationId);
    const afterSeq = Math.min(...followers.map((follower) => follower.from ?? follower.seq));
    const subscribed = this.call("Subscribe", { ConversationId: conversationId, AfterSeq: afterSeq, Incremental: true })
      .then(() => {
        for (const follower of followers) follower.from = undefined;
      })
      .catch((error: CasementError) => {
        if (error.code === "Unreachable" || error.isAuthFailure) return;
        // The pause keeps a follower that starts again at once from hammering a server that keeps refusing.
        for (const follower of followers)
          setTimeout(() => this.#followers.delete(follower) && follower.onLost(error), 500);
      })
      .then(() => {
        if (this.#subscribing.get(conversationId) === subscribed) this.#subscribing.delete(conversationId);
      });
    this.#subscribing.set(conversationId, subscribed);
  }

  async #emit<Answer>(action: string, request: unknown): Promise<Answer> {
    const release = this.listen(() => {});
    try {
      if (!this.#socket.connected) await this.#online();
      return checked(await this.#answered(this.#socket.emitWithAck(action, request))) as Answer;
    } finally {
      release();
    }
  }

  async #post(path: string, request: unknown, retried = false): Promise<Response> {
    const token = this.#tokens.get();
    const headers = { authorization: `Bearer ${await token}`, "content-type": "application/json" };
    const response = await this.#answered(
      fetch(this.server + path, { method: "POST", headers, body: JSON.stringify(request) }),
    );
    if (response.status === 401) {
      if (!retried && (await this.#tokens.replace(token))) return this.#post(path, request, true);
      this.#setState("unauthorized");
    }
    if (response.ok) return response;
    checked(await this.#answered(response.json()));
    // The error is not in Casement's form, so a gateway answered in its place.
    throw this.failure;
  }

  #answered<Value>(answer: Promise<Value>): Promise<Value> {
    return answer.catch(() => Promise.reject(this.failure));
  }

  async #online(): Promise<void> {
    if (this.state === "unauthorized") throw this.failure;
    if (!this.#socket.connected) await this.#until((event) => event.Type === "connection" && event.State === "online");
  }

  /** Waits for an event that passes `test`. Rejects if the connection fails first. */
  #until(test: (event: ClientEvent) => boolean): Promise<void> {
    let stop: () => void;
    return new Promise<void>((resolve, reject) => {
      stop = this.listen((event) => {
        if (test(event)) resolve();
        else if (event.Type === "connection") reject(this.failure);
      });
    }).finally(() => stop());
  }

  /** Why a call that got no answer failed. */
  get failure(): CasementError {
    if (this.state === "unauthorized") {
      return new CasementError(
        "AuthFailure.InvalidAuthorization",
        "The token is invalid or has expired. Sign in again.",
      );
    }
    const page = globalThis.location?.origin;
    const foreign = page && page !== new URL(this.server).origin;
    const hint = foreign ? ` and that its allowed_origins lists ${page}` : "";
    return new CasementError(
      "Unreachable",
      `Casement did not answer at ${this.server}. Check that it is running${hint}.`,
    );
  }

  #setState(state: ConnectionState): void {
    this.state = state;
    this.#dispatch({ Type: "connection", State: state });
  }

  #dispatch(event: ClientEvent): void {
    for (const listener of [...this.#listeners]) if (this.#listeners.has(listener)) listener(event);
  }
}

function checked(answer: Partial<Schema<"Failure">>): unknown {
  if (answer.Error) throw new CasementError(answer.Error.Code, answer.Error.Message);
  return answer;
}

function baseUrl(server: string): string {
  return new URL(server.trim() || "/", globalThis.location?.href).href.replace(/\/+$/, "");
}
