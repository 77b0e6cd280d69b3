import type { CasementError, Client, Schema, ServerEvent } from "../client/index.js";
import { Transcript } from "./transcript.js";

/** A message that the server has not acknowledged yet. */
export interface Outgoing {
  text: string;
  threadId?: string;
}

/** A tool call that the person makes. */
export interface Run {
  /** Resolves once it is on record, where its outcome will show. Rejects if it is refused outright. */
  started: Promise<unknown>;
  ended: Promise<unknown>;
}

export interface ConversationListener {
  /** `streaming` changes come in floods and may be drawn late. */
  changed(streaming?: boolean): void;
  /** `unsent` is the text of messages that were not stored. */
  failed(error: CasementError, unsent?: string): void;
  unreadable(error: CasementError): void;
  /** Too much was missed to catch up: the conversation has to be opened again. */
  lost(): void;
}

const FIRST_PAGE = 10;
const LATER_PAGE = 40;

/** One open conversation. With an empty id it is a new one, which the first message or app creates on the server. */
export class Conversation {
  readonly transcript = new Transcript();
  readonly outbox: Outgoing[] = [];
  title = "";
  loading = false;
  loadError?: CasementError;
  hasOlder = false;
  /** The last record that the model no longer sees. */
  resetThrough?: string;

  #creating?: Promise<string>;
  #sending = false;
  #closed = false;
  #unfollow?: () => void;
  #onRunStarted?: () => void;

  constructor(
    readonly client: Client,
    public id: string,
    private readonly listener: ConversationListener,
  ) {
    if (id) this.load();
  }

  get isEmpty(): boolean {
    return !this.loading && !this.loadError && !this.transcript.first && !this.outbox.length;
  }

  /** Whether the model is answering. Apps may run beside it, but another message has to wait. */
  get answering(): boolean {
    return this.transcript.running.some((entry) => entry.RelatedRecordId);
  }

  /** Messages that are still waiting for their turn go back to the composer. */
  close(): string {
    this.#closed = true;
    this.#unfollow?.();
    return joined(this.outbox.splice(this.#sending ? 1 : 0));
  }

  /** Reads the newest page of history the first time, and after that the page before the oldest one. */
  async load(): Promise<void> {
    if (this.loading) return;
    this.loading = true;
    this.loadError = undefined;
    const oldest = this.transcript.first?.RecordId;
    const conversation = { ConversationId: this.id };
    try {
      const [history, described] = await Promise.all([
        this.client.call("DescribeConversationMessageList", {
          ...conversation,
          RecordId: oldest,
          Limit: oldest ? LATER_PAGE : FIRST_PAGE,
          OmitToolResults: true,
        }),
        oldest ? undefined : this.client.call("DescribeConversation", conversation),
      ]);
      this.title = described?.Title ?? this.title;
      this.transcript.prepend(history);
      this.hasOlder = history.HasMoreBefore;
      this.resetThrough = history.ResetInfo?.ResetThroughRecordId;
      this.#follow(history.Seq);
    } catch (error) {
      this.loadError = error as CasementError;
      this.listener.unreadable(this.loadError);
    }
    this.loading = false;
    this.listener.changed();
    this.#sendNext();
  }

  /** Sends a message as soon as the model has finished with the one before. */
  send(message: Outgoing): void {
    this.outbox.push(message);
    this.listener.changed();
    this.#sendNext();
  }

  run({ PluginId, ToolName }: Schema<"ToolDescription">, Arguments: string): Run {
    const ended = this.#create().then((ConversationId) =>
      this.client.call("RunTool", { ConversationId, PluginId, ToolName, Arguments, OmitResult: true }),
    );
    const onRecord = new Promise<void>((resolve) => {
      this.#onRunStarted = resolve;
    });
    return { started: Promise.race([onRecord, ended]), ended };
  }

  stop(): void {
    for (const { RecordId } of this.transcript.running) {
      this.client.call("StopGeneration", { RecordId }).catch((error) => this.listener.failed(error));
    }
  }

  async reset(): Promise<void> {
    try {
      const { ResetThroughRecordId } = await this.client.call("ResetConversation", { ConversationId: this.id });
      this.resetThrough = ResetThroughRecordId;
      this.listener.changed();
    } catch (error) {
      this.listener.failed(error as CasementError);
    }
  }

  async #create(): Promise<string> {
    if (this.id) return this.id;
    this.#creating ??= this.client
      .call("CreateConversation", {})
      .then(({ ConversationId }) => {
        this.id = ConversationId;
        this.#follow(0);
        // What waited for the id is sent before the page draws.
        setTimeout(() => this.listener.changed());
        return ConversationId;
      })
      .finally(() => {
        this.#creating = undefined;
      });
    return this.#creating;
  }

  #follow(afterSeq: number): void {
    if (this.#closed) return;
    this.#unfollow ??= this.client.follow(
      this.id,
      afterSeq,
      (event) => this.#onEvent(event),
      () => this.listener.lost(),
    );
  }

  #onEvent(event: ServerEvent): void {
    this.transcript.apply(event);
    if (event.Type === "response.created" && !event.Response.RelatedRecordId) this.#onRunStarted?.();
    if (event.Type === "response.completed") this.#sendNext();
    this.listener.changed(event.Type.endsWith(".delta") || event.Type === "tool.progress");
  }

  async #sendNext(): Promise<void> {
    const [next] = this.outbox;
    if (!next || this.#sending || this.answering || (this.loading && !this.#unfollow)) return;
    this.#sending = true;
    try {
      await this.client.send(await this.#create(), next.text, next.threadId);
      this.outbox.shift();
      // History could not be read, so nothing follows the turn. An unknown id has just become a conversation.
      if (!this.#unfollow && !this.#closed) this.load();
    } catch (error) {
      this.listener.failed(error as CasementError, joined(this.outbox.splice(0)));
    }
    this.#sending = false;
    this.listener.changed();
  }
}

const joined = (messages: Outgoing[]) => messages.map(({ text }) => text).join("\n\n");
