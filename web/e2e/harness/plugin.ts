import fs from "node:fs";
import path from "node:path";
import { binary } from "./processes.js";

/** The fixture MCP server, which `crates/testkit/src/mcp/mod.rs` describes. */
export class Plugin {
  /** Starts it on stdio. */
  readonly command: string[];
  #spec: string;
  #log: string;

  constructor(folder: string, spec: unknown) {
    this.#spec = path.join(folder, "spec.json");
    this.#log = path.join(folder, "log.jsonl");
    this.command = [binary("fixture-mcp"), this.#spec, "--log", this.#log];
    fs.writeFileSync(this.#log, "");
    this.set(spec);
  }

  set(spec: unknown) {
    fs.writeFileSync(`${this.#spec}.new`, JSON.stringify(spec));
    fs.renameSync(`${this.#spec}.new`, this.#spec);
  }

  /** The section of casement.toml that configures it under this id. */
  toml(id: string) {
    return `[plugins.${id}]\ncommand = ${JSON.stringify(this.command)}\n`;
  }

  /** The `params` of each request that it has received with this method. */
  received(method = "tools/call") {
    const lines = fs.readFileSync(this.#log, "utf8").split("\n").slice(0, -1);
    return lines
      .map((line) => JSON.parse(line))
      .filter((entry) => entry.method === method)
      .map((entry) => entry.params);
  }
}
