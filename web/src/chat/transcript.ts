import { applyEvent, isFinal, type Reply, type Schema, type ServerEvent } from "../client/index.js";

type Message = Schema<"Message">;

/** A record as the chat shows it. `live` marks one that was made while the page was watching. */
export type Entry = Schema<"RecordSummary"> & { Messages: Message[]; live?: boolean };

/** A run of records. A change replaces one entry and one page's array, so the rest is never drawn again. */
export interface Page {
  entries: Entry[];
}

const PAGE_SIZE = 50;

/** The records of one conversation: history pages in at the front, and events change or add to the end. */
export class Transcript {
  readonly pages: Page[] = [];
  #pageOf = new Map<string, Page>();
  #unfinished = new Set<string>();

  get first(): Entry | undefined {
    return this.pages[0]?.entries[0];
  }

  get last(): Entry | undefined {
    return this.pages.at(-1)?.entries.at(-1);
  }

  /** The replies and tool runs that are still going on. */
  get running(): Entry[] {
    return [...this.#unfinished].flatMap((id) => this.get(id) ?? []);
  }

  get(recordId: string): Entry | undefined {
    return this.#pageOf.get(recordId)?.entries.findLast((entry) => entry.RecordId === recordId);
  }

  prepend(history: Reply<"DescribeConversationMessageList">): void {
    const entries = history.RecordSummaryList.filter(({ RecordId }) => !this.#pageOf.has(RecordId)).map((summary) => ({
      ...summary,
      Messages: history.MessageList.filter(({ RecordId }) => RecordId === summary.RecordId),
    }));
    if (!entries.length) return;
    const page = { entries };
    this.pages.unshift(page);
    for (const entry of entries) this.#index(entry, page);
  }

  apply(event: ServerEvent): void {
    if (event.Type === "request_ack") this.#putRecord(event.RequestAck, true);
    else if ("Response" in event) {
      // A start may be heard twice, and an end may belong to a record on a page that has not been read.
      const known = this.#pageOf.has(event.Response.RecordId);
      if (known === (event.Type === "response.created")) return;
      this.#putRecord(event.Response, event.Type === "response.completed");
    } else if ("Message" in event || "MessageId" in event) {
      const entry =
        event.Type === "tool.progress"
          ? this.running.find(({ Messages }) => Messages.some(({ MessageId }) => MessageId === event.MessageId))
          : this.get("Message" in event ? event.Message.RecordId : event.RecordId);
      if (!entry) return;
      const changed = entry.Messages.map((message) => applyEvent(message, event));
      this.#put({ ...entry, Messages: "Message" in event ? withNew(changed, [event.Message]) : changed });
    }
  }

  /** Messages keep the order in which they came, because a View that is moved reloads. */
  #putRecord(record: Schema<"Record">, whole: boolean): void {
    const known = this.get(record.RecordId);
    const kept = (known?.Messages ?? []).flatMap((message) =>
      whole ? record.Messages.filter(({ MessageId }) => MessageId === message.MessageId) : message,
    );
    this.#put({ ...record, Messages: withNew(kept, record.Messages), live: known ? known.live : true });
  }

  #put(entry: Entry): void {
    let page = this.#pageOf.get(entry.RecordId);
    if (page) page.entries = page.entries.map((old) => (old.RecordId === entry.RecordId ? entry : old));
    else {
      page = this.pages.at(-1);
      if (!page || page.entries.length >= PAGE_SIZE) {
        page = { entries: [] };
        this.pages.push(page);
      }
      page.entries = [...page.entries, entry];
    }
    this.#index(entry, page);
  }

  #index(entry: Entry, page: Page): void {
    this.#pageOf.set(entry.RecordId, page);
    if (isFinal(entry.Status)) this.#unfinished.delete(entry.RecordId);
    else this.#unfinished.add(entry.RecordId);
  }
}

function withNew(messages: Message[], candidates: Message[]): Message[] {
  const known = new Set(messages.map(({ MessageId }) => MessageId));
  return [...messages, ...candidates.filter(({ MessageId }) => !known.has(MessageId))];
}
