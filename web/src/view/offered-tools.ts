import type { EventOf } from "../client/index.js";
import { parseObject } from "./json.js";
import type { Rpc } from "./rpc.js";
import type { Session } from "./session.js";

const LIST_MS = 10_000;
const CALL_MS = 60_000;
const MAX_PAGES = 10;
/** However often a View says that its tools changed, the backend hears of it no more often than this. */
const REST_MS = 200;

/** The tools that a View offers to the model. The backend names, caps and guards them. */
export class OfferedTools {
  #offered = "[]";
  #stale = false;
  #refreshing = false;
  #withdrawn = false;
  #stopListening: () => void;

  constructor(
    private readonly session: Session,
    private readonly rpc: Rpc,
  ) {
    this.#stopListening = session.client.listen((event) => {
      if (event.Type === "view.call" && event.ThreadId === session.threadId) this.#call(event);
      // An offer ends with the socket that made it.
      else if (event.Type === "connection" && event.State === "online") this.refresh();
    });
  }

  async refresh(): Promise<void> {
    this.#stale = true;
    if (this.#refreshing) return;
    this.#refreshing = true;
    await this.session.admitted;
    while (this.#stale && !this.#withdrawn) {
      this.#stale = false;
      try {
        const tools = await this.#list();
        if (!this.#withdrawn) await this.#offer(JSON.stringify(tools));
      } catch (error) {
        if (!this.#withdrawn) this.session.notice(`tools/list: ${(error as Error).message}`);
      }
      await new Promise((resolve) => setTimeout(resolve, REST_MS));
    }
    this.#refreshing = false;
  }

  withdraw(): void {
    this.#withdrawn = true;
    this.#stopListening();
    // This fails only if the socket is gone, and the offer with it.
    if (this.#offered !== "[]") this.#offer("[]").catch(() => {});
  }

  async #list(): Promise<unknown[]> {
    const pages: unknown[] = [];
    let cursor: unknown;
    do {
      const page = await this.rpc.request("tools/list", { cursor }, LIST_MS);
      pages.push(page.tools ?? []);
      cursor = page.nextCursor;
    } while (cursor && pages.length < MAX_PAGES);
    return pages.flat();
  }

  #offer(tools: string): Promise<unknown> {
    const { session } = this;
    this.#offered = tools;
    return session.inOrder(() => session.client.call("OfferViewTools", { ThreadId: session.threadId, Tools: tools }));
  }

  async #call({ CallId, ToolName, Arguments }: EventOf<"view.call">): Promise<void> {
    const { client } = this.session;
    const answer = (result: object) => client.call("AnswerViewCall", { CallId, Result: JSON.stringify(result) });
    await this.rpc
      .request("tools/call", { name: ToolName, arguments: parseObject(Arguments) ?? {} }, CALL_MS)
      .then(answer)
      .catch((error: Error) => answer({ isError: true, content: [{ type: "text", text: error.message }] }))
      .catch((error: Error) => this.session.notice(`${ToolName}: ${error.message}`));
  }
}
