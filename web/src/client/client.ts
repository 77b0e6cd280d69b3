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
    const overSocket = this.#socket.connected || SOCKET_ONLY.includes(action);
    const reply = await (overSocket ? this.#emit(action, request) : this.#post(action, request));
    if (reply.Error) throw new CasementError(reply.Error.Code, reply.Error.Message);
    return reply as Reply<A>;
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
    const follower = { conversationId, seq: afterSeq, onEvent, onLost };
    const stopListening = this.listen((event) => {
      if (event.Type === "connection" || event.ConversationId !== conversationId) return;
      if (!this.#followers.has(follower) || (event.Seq && event.Seq <= follower.seq)) return;
      follower.seq = event.Seq ?? follower.seq;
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
    this.#socket.emit("request", { Type: "request", Request: request });
    await this.#until((event) => {
      if (event.Type === "error" && event.Error.RequestId === request.RequestId) {
        throw new CasementError("FailedOperation", event.Error.Message);
      }
      return event.Type === "request_ack" && event.RequestId === request.RequestId;
    });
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
      if (++refusals < 3 && (await this.#tokens.replace(offered).catch(() => false))) socket.connect();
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
    const afterSeq = Math.min(...followers.map((follower) => follower.seq));
    const subscribed = this.call("Subscribe", { ConversationId: conversationId, AfterSeq: afterSeq, Incremental: true })
      .catch((error: CasementError) => {
        if (error.code === "Unreachable") return;
        for (const follower of followers) if (this.#followers.delete(follower)) follower.onLost(error);
      })
      .then(() => {
        if (this.#subscribing.get(conversationId) === subscribed) this.#subscribing.delete(conversationId);
      });
    this.#subscribing.set(conversationId, subscribed);
  }

  async #emit(action: Action, request: unknown): Promise<Partial<Schema<"Failure">>> {
    const release = this.listen(() => {});
    try {
      if (!this.#socket.connected) await this.#online();
      return await this.#socket.emitWithAck(action, request).catch(() => Promise.reject(this.failure));
    } finally {
      release();
    }
  }

  async #post(action: Action, request: unknown, retried = false): Promise<Partial<Schema<"Failure">>> {
    const token = this.#tokens.get();
    const headers = { authorization: `Bearer ${await token}`, "content-type": "application/json" };
    const reply = await fetch(`${this.server}/api/${action}`, {
      method: "POST",
      headers,
      body: JSON.stringify(request),
    })
      .then((response) => response.json())
      .catch(() => Promise.reject(this.failure));
    if (reply.Error?.Code.startsWith("AuthFailure")) {
      if (!retried && (await this.#tokens.replace(token))) return this.#post(action, request, true);
      this.#setState("unauthorized");
    }
    return reply;
  }

  async #online(): Promise<void> {
    if (this.state === "unauthorized") throw this.failure;
    if (!this.#socket.connected) await this.#until((event) => event.Type === "connection" && event.State === "online");
  }

  /** Waits for an event that passes `test`. Rejects if `test` throws or the connection fails first. */
  #until(test: (event: ClientEvent) => boolean): Promise<void> {
    let stop: () => void;
    return new Promise<void>((resolve, reject) => {
      stop = this.listen((event) => {
        try {
          if (test(event)) resolve();
          else if (event.Type === "connection") reject(this.failure);
        } catch (error) {
          reject(error);
        }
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

function baseUrl(server: string): string {
  return new URL(server.trim() || "/", globalThis.location?.href).href.replace(/\/+$/, "");
}
