import type { CasementError, Client, Reply, Schema } from "../client/index.js";

/** What the server offers this user: the model, the apps, and each plugin's state and connection. It keeps itself current. */
export class Catalog {
  session?: Reply<"DescribeSession">;
  apps?: Schema<"ToolDescription">[];
  plugins: Schema<"PluginSummary">[] = [];
  connections: Schema<"Connection">[] = [];
  error?: CasementError;

  readonly close: () => void;
  #reading = false;
  #stale = false;

  constructor(
    private readonly client: Client,
    private readonly changed: () => void,
  ) {
    let wasOnline = client.state === "online";
    this.close = client.listen((event) => {
      if (event.Type === "plugin.changed" && event.Change !== "resources") this.refresh();
      if (event.Type !== "connection" || event.State !== "online") return;
      const unsettled = this.plugins.some(({ Health }) => Health.State !== "ready");
      if (wasOnline || this.error || unsettled) this.refresh();
      wasOnline = true;
    });
    this.refresh();
  }

  /** The plugins that have nothing to offer until the user connects an account. */
  get unconnected(): Schema<"Connection">[] {
    return this.connections.filter(({ Connected }) => !Connected);
  }

  /** Changes that arrive during a read share one more read. */
  async refresh(): Promise<void> {
    this.#stale = true;
    if (this.#reading) return;
    this.#reading = true;
    while (this.#stale) {
      this.#stale = false;
      this.error = undefined;
      await Promise.all([
        this.#read("session", this.client.call("DescribeSession", {})),
        this.#read(
          "plugins",
          this.client.call("DescribePluginSummaryList", {}).then((reply) => reply.PluginList),
        ),
        this.#read(
          "apps",
          this.client.call("DescribeAppList", {}).then((reply) => reply.ToolList),
        ),
        this.#read(
          "connections",
          this.client.call("DescribeConnectionList", {}).then((reply) => reply.ConnectionList),
        ),
      ]);
    }
    this.#reading = false;
  }

  async #read<Key extends "session" | "apps" | "plugins" | "connections">(
    key: Key,
    reply: Promise<this[Key]>,
  ): Promise<void> {
    try {
      this[key] = await reply;
    } catch (error) {
      this.error = error as CasementError;
    }
    this.changed();
  }
}
