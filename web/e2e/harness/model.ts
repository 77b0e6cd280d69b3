/** Drives the scripted model, which `crates/testkit/src/model/mod.rs` describes. */
export class Model {
  constructor(readonly url: string) {}

  async #ask(route: string, body?: unknown) {
    const post = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
    const reply = await fetch(new URL(`/script/${route}`, this.url), body ? post : {});
    const text = await reply.text();
    if (!reply.ok) throw new Error(`the scripted model refused ${route}: ${text}`);
    return text;
  }

  /** Queues one round for each argument: a string of text, an array of steps, or a whole script. */
  async script(...rounds: unknown[]) {
    const steps = (round) => (typeof round === "string" ? [{ text: round }] : round);
    await this.#ask(
      "replies",
      rounds.map(steps).map((round) => (Array.isArray(round) ? { steps: round } : round)),
    );
  }

  async requests() {
    return JSON.parse(await this.#ask("requests"));
  }

  reached(gate: string) {
    return this.#ask(`gates/${gate}`);
  }

  release(gate: string) {
    return this.#ask(`gates/${gate}`, {});
  }
}

/** A step in which the model calls a tool. */
export const call = (name: string, args: unknown = {}) => ({ call: { name, arguments: args } });
