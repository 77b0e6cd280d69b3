const KEPT = 200;
const PREVIEW = 2000;

export interface Exchange {
  /** Milliseconds since the View was started. */
  at: number;
  from: "view" | "host";
  method: string;
  text: string;
  answer?: { text: string; failed: boolean; took: number };
}

export type Problem =
  { kind: "blocked"; directive: string; url: string } | { kind: "error" | "notice"; message: string };

/** A slice would keep the whole of a long string alive; a clone does not. */
export const preview = (text: string) => (text.length > PREVIEW ? `${structuredClone(text.slice(0, PREVIEW))}…` : text);

/** What happened in a View, for the inspector. Only the latest of each kind is kept. */
export class Journal {
  readonly exchanges: Exchange[] = [];
  readonly logs: { level: string; text: string }[] = [];
  readonly problems = new Map<string, Problem>();
  /** Set while the inspector is open. */
  onChange?: () => void;
  #start = performance.now();

  get now(): number {
    return performance.now() - this.#start;
  }

  exchange(from: Exchange["from"], method: string, text: string): Exchange {
    return this.#add(this.exchanges, { at: this.now, from, method: preview(method), text: preview(text) });
  }

  answer(exchange: Exchange, text: string, failed: boolean): void {
    exchange.answer = { text: preview(text), failed, took: this.now - exchange.at };
    this.onChange?.();
  }

  log(level: string, text: string): void {
    this.#add(this.logs, { level: preview(level), text: preview(text) });
  }

  /** Returns whether the problem was added: it is new, and there was room. */
  problem(problem: Problem): boolean {
    const key = JSON.stringify(problem);
    if (this.problems.size >= KEPT || this.problems.has(key)) return false;
    this.problems.set(key, problem);
    this.onChange?.();
    return true;
  }

  #add<Entry>(list: Entry[], entry: Entry): Entry {
    if (list.push(entry) > KEPT) list.shift();
    this.onChange?.();
    return entry;
  }
}
