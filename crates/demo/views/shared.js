// What both Views need from their host: its theme, tool calls, saved state, and a way to keep the model informed.

/** @import { App, McpUiHostContext, McpUiToolResultNotification } from "@modelcontextprotocol/ext-apps" */
/** @typedef {McpUiToolResultNotification["params"]} ToolResult */

/** A call may wait for a person to approve it, which takes longer than the SDK's default of a minute. */
const CALL = { timeout: 15 * 60_000 };
const BOOKKEEPING = { timeout: 2_000 };
const SAVE_DELAY_MS = 300;
/** Hosts limit the size of saved state. */
const MAX_SAVED_DATA = 64_000;

/**
 * @template {{ revision: number }} Data The server's `structuredContent`.
 * @template {object} State What only the View knows, such as the open tab.
 */
export class View {
  /** @type {Data | undefined} */
  #data;
  /** @type {App} */
  #app;
  #render;
  #saveTimer = 0;

  /**
   * @param {string} name
   * @param {State} state The state of a View that has saved none.
   * @param {(data: Data) => void} render
   */
  constructor(name, state, render) {
    this.state = state;
    this.#render = render;
    this.#app = new McpApps.App({ name, version: "1.0.0" });
  }

  async connect() {
    // A host may send these straight after the handshake, so listen first.
    this.#app.addEventListener("hostcontextchanged", applyTheme);
    this.#app.addEventListener("toolcancelled", () => showProblem("The call was cancelled."));
    this.#app.addEventListener("toolresult", (result) => {
      // A host replays the original result when a conversation is reopened. Saved data is newer than that.
      if (result.isError) showProblem(textOf(result));
      else this.#data ??= /** @type {Data} */ (result.structuredContent);
      this.#draw();
    });
    this.#app.onteardown = () => this.#save().then(() => ({}));
    await this.#app.connect();

    const context = this.#app.getHostContext() ?? {};
    applyTheme(context);
    const saved = /** @type {{ state?: State, data?: Data } | null | undefined} */ (context.viewState);
    this.state = { ...this.state, ...saved?.state };
    this.#data = saved?.data ?? this.#data;
    this.#draw();
  }

  /**
   * Calls one of the server's tools, and shows its answer or what went wrong.
   * @param {string} name
   * @param {Record<string, unknown>} args
   * @returns {Promise<boolean>} Whether it succeeded.
   */
  async call(name, args) {
    const before = this.#data;
    showProblem("");
    try {
      const result = await this.#app.callServerTool({ name, arguments: args }, CALL);
      if (result.isError) throw new Error(textOf(result));
      const data = /** @type {Data} */ (result.structuredContent);
      // Answers to calls that overlap can arrive in any order.
      if (this.#data === before || data.revision > (this.#data?.revision ?? 0)) {
        this.#data = data;
        // Both finish before the change shows, so it survives an immediate reload or question.
        await Promise.all([this.#save(), this.#tellModel(textOf(result))]);
      }
      return true;
    } catch (error) {
      showProblem(error instanceof Error ? error.message : String(error));
      return false;
    } finally {
      this.#draw();
    }
  }

  /**
   * Changes the View's own state, and saves it once the user pauses.
   * @param {Partial<State>} change
   */
  remember(change) {
    this.state = { ...this.state, ...change };
    clearTimeout(this.#saveTimer);
    this.#saveTimer = setTimeout(() => this.#save(), SAVE_DELAY_MS);
  }

  /**
   * Makes a group of radio buttons choose one member of the state.
   * @param {keyof State & string} key Also the buttons' `name`.
   */
  bindChoice(key) {
    for (const radio of document.querySelectorAll("input")) {
      if (radio.name !== key) continue;
      radio.checked = radio.value === this.state[key];
      radio.addEventListener("change", () => {
        this.remember(/** @type {Partial<State>} */ ({ [key]: radio.value }));
        this.#draw();
      });
    }
  }

  #draw() {
    if (!this.#data) return;
    find("#loading").hidden = true;
    find("main").hidden = false;
    this.#render(this.#data);
  }

  async #save() {
    clearTimeout(this.#saveTimer);
    const support = this.#app.getHostCapabilities()?.viewState;
    if (!support || support.readOnly) return;
    const data = JSON.stringify(this.#data ?? null).length <= MAX_SAVED_DATA ? this.#data : undefined;
    await this.#app.setViewState({ state: this.state, ...(data && { data }) }, BOOKKEEPING).catch(console.warn);
  }

  /**
   * The model sees nothing of a View's own calls unless it is told.
   * @param {string} text
   */
  async #tellModel(text) {
    if (!this.#app.getHostCapabilities()?.updateModelContext) return;
    await this.#app.updateModelContext({ content: [{ type: "text", text }] }, BOOKKEEPING).catch(console.warn);
  }
}

/** @param {McpUiHostContext} context Only what changed, after the first time. */
function applyTheme({ theme, styles }) {
  if (theme) McpApps.applyDocumentTheme(theme);
  if (styles?.variables) McpApps.applyHostStyleVariables(styles.variables);
  if (styles?.css?.fonts) McpApps.applyHostFonts(styles.css.fonts);
}

/** @param {string} message */
function showProblem(message) {
  find("#loading").hidden = true;
  find("#problem").textContent = message;
}

/** @param {ToolResult} result */
function textOf(result) {
  return result.content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
}

/**
 * @param {string} selector
 * @param {ParentNode} within
 */
export function find(selector, within = document) {
  const element = within.querySelector(selector);
  if (!element) throw new Error(`The View's HTML has no ${selector}`);
  return /** @type {HTMLElement} */ (element);
}

/**
 * Fills the elements that the keys select. Values go in as text, so markup in a tool's data stays harmless.
 * @param {Record<string, string | number>} texts
 * @param {ParentNode} within
 */
export function fill(texts, within = document) {
  for (const [selector, text] of Object.entries(texts)) find(selector, within).textContent = String(text);
}

/**
 * A filled copy of a `<template>`'s element.
 * @param {string} selector
 * @param {Record<string, string | number>} texts
 */
export function stamp(selector, texts) {
  const { content } = /** @type {HTMLTemplateElement} */ (find(selector));
  const copy = find("*", document.importNode(content, true));
  fill(texts, copy);
  return copy;
}
