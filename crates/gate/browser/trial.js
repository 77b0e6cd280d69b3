// One showing of a View in a real <casement-view>.
//
// Waiting is counted in ticks of the View's own event loop and not by the clock, so a busy machine makes it longer
// and never makes a View fail. A wait ends as soon as what it waits for has happened.

/** @typedef {import("../../../web/src/view/element.js").CasementView} CasementView */
/** @typedef {import("../../../web/src/view/session.js").Session} Session */
/** @typedef {import("../../../web/src/view/journal.js").Exchange} Exchange */

/**
 * @typedef {object} Setting
 * @property {string} name
 * @property {Record<string, string>} attributes Those of the element.
 * @property {number} width
 * @property {string[]} withheld The tools whose calls will never be answered.
 * @property {number} frozenMs How long a View may leave a question unanswered.
 */

const TICK_MS = 50;
/** While a View waits for its server or the network, a tick counts this many times less. */
const SLOWER = 5;
/** The host's default limit. */
const HANDSHAKE_MS = 10_000;
const EXPECTATION_MS = 5000;
/** The host's own wait for an answer to `ui/resource-teardown`. */
const TEARDOWN_MS = 1500;
const QUIET_TICKS = 4;
/** A View whose height has changed after it seemed settled must keep still for longer. */
const RESTLESS_TICKS = 20;

/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export class Trial {
  /** @type {{ name: string, arguments: unknown }[]} */
  #calls = [];
  /** Each height that the View reported, with that of its frame at the time. @type {[number, number][]} */
  #heights = [];
  /** The View's requests that its server has yet to answer. @type {Set<Exchange>} */
  #open = new Set();
  /** @type {Map<number, { message: object, resolve: (answer: any) => void }>} */
  #questions = new Map();
  #asked = 0;
  /** @type {MessagePort | undefined} */
  #port;
  /** @type {{ loaded: boolean, timers: [number, number][] }} */
  #last = { loaded: false, timers: [] };
  #connected = false;
  /** The frame holds another document. The host notices that too, but only after a second. */
  #strayed = false;
  #steady = true;
  #result = {};
  #setting;

  /** @param {Setting} setting */
  constructor(setting) {
    this.#setting = setting;
    const view = /** @type {CasementView} */ (document.createElement("casement-view"));
    for (const [name, value] of Object.entries(setting.attributes)) view.setAttribute(name, value);
    const described = view.described.bind(view);
    view.described = (session) => {
      // The host would take a slow machine for an unreachable origin, and fall back to an opaque one.
      session.description?.Template?.Frames.splice(1);
      described(session);
    };
    const place = document.body.appendChild(document.createElement("div"));
    place.className = setting.attributes.theme ?? "";
    place.style.width = `${setting.width}px`;
    this.view = place.appendChild(view);
    this.session = /** @type {Session} */ (/** @type {unknown} */ (undefined));
  }

  /** Shows the View and waits for its handshake. */
  async start() {
    // The host's deadlines for its own frames can pass on a busy machine. A View that is at fault fails again.
    for (let attempt = 0; attempt === 0 || (attempt < 3 && this.session.failure); attempt++) {
      this.#mount();
      let idle = 0;
      await this.#until(() => {
        const threw = [...this.session.journal.problems.values()].some(({ kind }) => kind === "error");
        const waits = this.#isWaiting || this.#last.timers.some(([, ms]) => ms < HANDSHAKE_MS);
        idle = threw && !waits ? idle + 1 : 0;
        return this.#connected || idle > 2 * RESTLESS_TICKS;
      }, HANDSHAKE_MS);
    }
  }

  #mount() {
    this.#port = undefined;
    this.#connected = this.#strayed = false;
    this.view.mount();
    this.session = /** @type {Session} */ (this.view.session);
    const { journal } = this.session;
    const [exchange, answer] = [journal.exchange.bind(journal), journal.answer.bind(journal)];
    journal.exchange = (from, method, text) => this.#note(exchange(from, method, text), text);
    journal.answer = (request, ...rest) => {
      this.#open.delete(request);
      answer(request, ...rest);
    };
  }

  /** @param {Exchange} exchange @param {string} text */
  #note(exchange, text) {
    const { from, method } = exchange;
    const params = method === "?" ? {} : (JSON.parse(text).params ?? {});
    if (from === "host") {
      if (method === "ui/notifications/tool-input") this.#connected = true;
      if (method === "ui/notifications/tool-result") this.#result = params;
    } else if (method === "tools/call") {
      this.#calls.push({ name: String(params.name), arguments: params.arguments ?? {} });
      if (!this.#setting.withheld.includes(params.name)) this.#open.add(exchange);
    } else if (method === "resources/read") this.#open.add(exchange);
    else if (method === "ui/notifications/size-changed" && params.height > 0) {
      const height = Math.ceil(params.height);
      if (height !== this.#heights.at(-1)?.[0]) this.#heights.push([height, this.view.frameBox.clientHeight]);
    }
    return exchange;
  }

  /**
   * A document has started in the frame. It gets the questions that an earlier one left.
   * @param {MessagePort} port @param {string} path
   */
  watchThrough(port, path) {
    this.#strayed = this.#connected && path !== new URL(this.session.way?.ViewUrl ?? location.href).pathname;
    this.#port = port;
    port.onmessage = ({ data }) => this.#questions.get(data.id)?.resolve(data);
    port.postMessage({ question: "claim", argument: this.#setting.name });
    for (const { message } of this.#questions.values()) port.postMessage(message);
  }

  get #isGone() {
    return !!this.session.failure || this.view.session !== this.session;
  }

  get #isWaiting() {
    return this.#open.size > 0 || !this.#last.loaded;
  }

  /** Asks watch.js. The answer is undefined if the View has gone. @param {string} question @param {unknown} [argument] */
  async ask(question, argument) {
    const id = this.#asked++;
    const message = { id, question, argument };
    const answered = new Promise((resolve) => this.#questions.set(id, { message, resolve }));
    this.#port?.postMessage(message);
    try {
      for (let waited = 0; waited < this.#setting.frozenMs; waited += 100) {
        const outcome = this.#isGone ? {} : await Promise.race([answered, sleep(100)]);
        if (outcome?.error) throw new Error(`looking into it failed with ${outcome.error}`);
        if (outcome) return outcome.answer;
      }
    } finally {
      this.#questions.delete(id);
    }
    throw new Error(this.#port ? "its script never yields to the browser" : "its frame did not load");
  }

  async tick() {
    this.#last = (await this.ask("tick")) ?? this.#last;
  }

  /** Resolves to whether `done` came true within `ms` of the View's time. @param {() => unknown} done @param {number} ms */
  async #until(done, ms) {
    for (let left = ms; !(await done()); left -= this.#isWaiting ? TICK_MS / SLOWER : TICK_MS) {
      if (left <= 0 || this.#isGone) return false;
      await this.tick();
    }
    return true;
  }

  /**
   * Waits until the View has done what it is going to do: it has the end of its call if that has `ended`, has drawn
   * something if it `mustShow`, its timers within `horizonMs` have fired, and its height has come to rest, for which
   * it gets `restMs`.
   * @param {{ ended: boolean, mustShow: boolean, horizonMs: number, restMs: number }} options
   */
  async settle({ ended, mustShow, horizonMs, restMs }) {
    if (!this.#connected) return;
    if (ended && !(await this.#until(() => this.session.stage === "running", this.#setting.frozenMs)) && !this.#isGone)
      throw new Error("the host did not deliver the end of its call");
    await this.tick();
    await this.#until(() => !this.#open.size, EXPECTATION_MS / 10);
    if (mustShow) await this.#until(async () => (await this.ask("shows")) !== "nothing", EXPECTATION_MS);
    await this.tick();
    const early = this.#heights.length;
    const due = new Set(this.#last.timers.filter(([, ms]) => ms <= horizonMs).map(([id]) => id));
    await this.#until(() => !this.#last.timers.some(([id]) => due.has(id)), 2 * horizonMs);
    let [quiet, seen] = [0, early];
    this.#steady = await this.#until(() => {
      [quiet, seen] = [seen === this.#heights.length ? quiet + 1 : 0, this.#heights.length];
      return quiet > (seen > early ? RESTLESS_TICKS : QUIET_TICKS);
    }, restMs);
  }

  /** Whether the View answers each new height of its frame with the same difference, as `100vh` plus a margin does. */
  get #mirrors() {
    const latest = [...this.#heights.slice(-3), [this.#heights.at(-1)?.[0] ?? 0, this.view.frameBox.clientHeight]];
    const differences = new Set(latest.map(([reported = 0, frame = 0]) => reported - frame));
    return latest.length === 4 && differences.size === 1 && !differences.has(0);
  }

  async observe() {
    const { failure, stage, bridge, journal } = this.session;
    return {
      connected: this.#connected,
      greeted: !!bridge?.greeted,
      failure: failure || this.#strayed ? { stage, message: failure ?? this.session.text.lost } : null,
      closed: this.view.session !== this.session,
      shows: (await this.ask("shows")) ?? "nothing",
      text: (await this.ask("text")) ?? "",
      traces: await this.ask("traces"),
      heights: this.#heights.map(([reported]) => reported),
      steady: this.#steady,
      mirrors: this.#mirrors,
      calls: this.#calls,
      blocked: [...journal.problems.values()].filter(({ kind }) => kind === "blocked"),
    };
  }

  repeatResult() {
    this.session.bridge?.rpc.notify("ui/notifications/tool-result", this.#result);
  }

  /** Resolves to the View's answer as JSON text, or to null if it gives none. */
  async tearDown() {
    // The host's own wait is by the clock, so the request is made here with no deadline to speak of.
    this.session.bridge?.rpc.request("ui/resource-teardown", {}, 2 ** 30).catch(() => {});
    const request = this.session.journal.exchanges.at(-1);
    await this.#until(() => request?.answer, TEARDOWN_MS);
    await this.tick();
    return request?.answer?.text ?? null;
  }

  /** Where on the page the element with this name is, once it is there. @param {string} name */
  async locate(name) {
    if (!(await this.#until(() => this.ask("find", name), EXPECTATION_MS))) return null;
    await this.tick();
    const [point, frame] = [await this.ask("find", name), this.view.frameBox.getBoundingClientRect()];
    return point ? { x: frame.x + point.x, y: frame.y + point.y } : null;
  }

  /** @param {string} question */
  expectYes(question) {
    return this.#until(() => this.ask(question), RESTLESS_TICKS * TICK_MS);
  }

  /** @param {string} text @param {boolean} present */
  expectText(text, present) {
    const plain = (/** @type {string} */ words) => words.replace(/\s+/g, " ").trim().toLowerCase();
    const holds = async () => plain((await this.ask("text")) ?? "").includes(plain(text)) === present;
    return this.#until(holds, EXPECTATION_MS);
  }

  /** @param {string[]} texts */
  expectAny(texts) {
    const holds = async () => {
      const shown = (await this.ask("text")) ?? "";
      return !texts.length || texts.some((text) => shown.includes(text));
    };
    return this.#until(holds, EXPECTATION_MS);
  }

  /** Waits for the View's calls to be answered, so that their effects can be looked at. */
  async drain() {
    await this.tick();
    await this.#until(() => !this.#open.size, EXPECTATION_MS);
  }

  callCount() {
    return this.#calls.length;
  }

  /** The position and arguments of the first call to a tool from `from` on. @param {string} name @param {number} from */
  async expectCall(name, from) {
    const position = () => this.#calls.findIndex((call, index) => index >= from && call.name === name);
    const called = await this.#until(() => position() >= 0, EXPECTATION_MS);
    return called ? [position(), this.#calls[position()]?.arguments] : null;
  }
}
