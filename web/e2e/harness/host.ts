import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, type Page } from "@playwright/test";
import type { Model } from "./model.js";
import { binary, type Process, type Start } from "./processes.js";

export interface HostOptions {
  /** Follows `listen` and `data_dir` in casement.toml. */
  toml?: string;
  /** Follow `casement serve --config FILE`. */
  args?: string[];
  env?: Record<string, string>;
  model?: Model;
  port?: number;
}

/** A running `casement serve`, with a data folder of its own. */
export class Host {
  readonly url: string;
  readonly config: string;
  process!: Process;
  #tokens = new Map<string, string>();

  constructor(
    protected readonly spawn: Start,
    readonly folder: string,
    readonly port: number,
    private readonly options: HostOptions,
  ) {
    this.url = `http://127.0.0.1:${port}`;
    this.config = path.join(folder, "casement.toml");
    fs.writeFileSync(this.config, `listen = "127.0.0.1:${port}"\ndata_dir = "data"\n${options.toml ?? ""}`);
  }

  async start() {
    this.process = await this.serve(this.port);
  }

  protected async serve(port: number) {
    const { args = [], env, model } = this.options;
    const modelArgs = model ? ["--model", "openai/test", "--model-url", model.url] : [];
    const command = [binary("casement"), "serve", "--config", this.config, ...modelArgs, ...args];
    const listen = port === this.port ? [] : ["--listen", `${port}`];
    const server = this.spawn([...command, ...listen], { env, cwd: this.folder });
    await server.answers(`http://127.0.0.1:${port}/readyz`);
    return server;
  }

  protected apiUrl() {
    return this.url;
  }

  async restart(signal: NodeJS.Signals = "SIGINT") {
    await this.process.stop(signal);
    await this.start();
  }

  /** Runs another `casement` command with this configuration, and returns what it printed. */
  cli(...args: string[]) {
    const env = { PATH: process.env.PATH, ...this.options.env };
    return execFileSync(binary("casement"), [...args, "--config", this.config], { encoding: "utf8", env }).trim();
  }

  /** A user's token. The user `admin` is one. */
  token(user = "ada") {
    const token = this.#tokens.get(user) ?? this.cli("token", "--user", user, ...(user === "admin" ? ["--admin"] : []));
    this.#tokens.set(user, token);
    return token;
  }

  /** Calls an action over HTTP, and throws if it fails. */
  async api(action: string, request = {}, token = this.token()) {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const response = await fetch(`${this.apiUrl()}/api/${action}`, {
      method: "POST",
      headers,
      body: JSON.stringify(request),
    });
    const reply = await response.json();
    if (!response.ok) throw new Error(`${action}: ${reply.Error.Code}: ${reply.Error.Message}`);
    return reply;
  }

  /** Runs a tool as the launcher does, in a new conversation unless one is given. */
  async run(PluginId: string, ToolName: string, args = {}, conversationId?: string) {
    const ConversationId = conversationId ?? (await this.api("CreateConversation")).ConversationId;
    const reply = await this.api("RunTool", { ConversationId, PluginId, ToolName, Arguments: JSON.stringify(args) });
    return { ...reply, ConversationId, ThreadId: reply.McpApp?.ThreadId };
  }

  /** Signs in, at the chat page unless another path is given. */
  async open(page: Page, path = "/", user?: string) {
    await this.signIn(page, path, this.token(user));
  }

  /** Follows a sign-in link, and agrees to switch if the browser has another user's session. */
  async signIn(page: Page, path: string, token: string) {
    await page.bringToFront();
    await page.goto(`${new URL(path, this.url)}#token=${token}`);
    const agree = page.getByRole("button", { name: "Switch account" });
    await expect(async () => {
      if (await agree.isVisible()) await agree.click();
      expect(await page.evaluate(() => localStorage.casement)).toContain(token);
    }).toPass({ intervals: [50] });
  }
}
