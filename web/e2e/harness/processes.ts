import { spawn } from "node:child_process";
import { once } from "node:events";
import net from "node:net";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const WEB = path.join(import.meta.dirname, "../..");

/** `casement` or a program of the test kit, from `CASEMENT_BIN_DIR` or else the debug build. */
export const binary = (name: string) =>
  path.join(process.env.CASEMENT_BIN_DIR ?? path.join(WEB, "../target/debug"), name);

export async function freePort(): Promise<number> {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as net.AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** A child process, with what it has printed. */
export class Process {
  stdout = "";
  stderr = "";
  running = true;
  #child;
  #exited;

  constructor(
    readonly command: string[],
    { env = {}, cwd }: { env?: Record<string, string>; cwd?: string } = {},
  ) {
    this.#child = spawn(command[0], command.slice(1), { cwd, env: { PATH: process.env.PATH, ...env } });
    this.#child.stdout.on("data", (data) => (this.stdout += data));
    this.#child.stderr.on("data", (data) => (this.stderr += data));
    this.#exited = once(this.#child, "exit")
      .catch((error) => (this.stderr += error))
      .then(() => (this.running = false));
  }

  async #until<Value>(probe: () => Promise<Value | undefined> | Value | undefined): Promise<Value> {
    while (this.running) {
      const value = await probe();
      if (value) return value;
      await sleep(20);
    }
    throw new Error(`${this.command.join(" ")} ended before it was ready:\n${this.stdout}${this.stderr}`);
  }

  firstLine() {
    return this.#until(() => /^(.*)\n/.exec(this.stdout)?.[1]);
  }

  /** Waits until `url` answers: with success, unless `anyStatus`. */
  answers(url: string, { anyStatus = false } = {}) {
    return this.#until(() =>
      fetch(url, { method: "HEAD" }).then(
        (reply) => anyStatus || reply.ok,
        () => false,
      ),
    );
  }

  async stop(signal: NodeJS.Signals = "SIGKILL") {
    if (this.running) this.#child.kill(signal);
    await this.#exited;
  }
}

export type Start = (...options: ConstructorParameters<typeof Process>) => Process;
