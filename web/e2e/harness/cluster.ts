import { execFileSync } from "node:child_process";
import fs from "node:fs";
import https from "node:https";
import path from "node:path";
import { expect } from "@playwright/test";
import { Host, type HostOptions } from "./host.js";
import { binary, freePort, type Process, type Start, WEB } from "./processes.js";

const RECIPE = path.join(WEB, "../examples/nginx/casement.conf");

export interface ClusterOptions extends HostOptions {
  /** What the names end in. Only the browser resolves those under `test`. */
  suffix?: "test" | "localhost";
  /** Changes to make in the nginx recipe: what to find, and what to put there. */
  edits?: [string, string][];
}

/** Two nodes on one PostgreSQL, behind nginx with the published recipe. It stands in for a `Host`. */
export class Cluster extends Host {
  readonly nodes: Process[] = [];
  readonly certificate = path.join(this.folder, "certificate.pem");
  #nginx?: Process;
  #requests = 0;

  static async create(spawn: Start, folder: string, options: ClusterOptions) {
    const database = await spawn([binary("test-postgres")]).firstLine();
    const ports = [options.port ?? (await freePort()), await freePort()];
    const url = `https://chat.${options.suffix ?? "test"}:${await freePort()}`;
    const keys = `database = "${database}"\npublic_url = "${url}"\nsandbox_domain = "apps.${options.suffix ?? "test"}"`;
    const cluster = new Cluster(spawn, folder, ports, url, { ...options, toml: `${keys}\n${options.toml ?? ""}` });
    await Promise.all([cluster.start(), cluster.startNginx(options.edits)]);
    return cluster;
  }

  private constructor(
    spawn: Start,
    folder: string,
    readonly ports: number[],
    override readonly url: string,
    options: HostOptions,
  ) {
    super(spawn, folder, ports[0], options);
  }

  override async start() {
    await Promise.all(this.ports.map((_, index) => this.startNode(index)));
    this.process = this.nodes[0];
  }

  async startNode(index: number) {
    this.nodes[index] = await this.serve(this.ports[index]);
  }

  override async restart(signal: NodeJS.Signals = "SIGINT") {
    await Promise.all(this.nodes.map((node) => node.stop(signal)));
    await this.start();
  }

  async metric(port: number, name: string) {
    const headers = { authorization: `Bearer ${this.token("admin")}` };
    const text = await (await fetch(`http://127.0.0.1:${port}/metrics`, { headers })).text();
    return Number(text.match(`\n${name} (.*)`)[1]);
  }

  /** The index of the node that is writing a record. */
  async busyNode() {
    const counts = await Promise.all(this.ports.map((port) => this.metric(port, "casement_running_records")));
    expect(counts.toSorted()).toEqual([0, 1]);
    return counts.indexOf(1);
  }

  /** The nodes that are up take turns, as they do behind nginx. */
  protected override apiUrl() {
    const up = this.ports.filter((_, index) => this.nodes[index].running);
    return `http://127.0.0.1:${up[this.#requests++ % up.length]}`;
  }

  /** Makes a request through nginx, and resolves once its reply begins. */
  request(route: string, body?: unknown) {
    const { host, hostname, port } = new URL(this.url);
    const headers = { host, authorization: `Bearer ${this.token()}` };
    const [ca, method] = [fs.readFileSync(this.certificate), body ? "POST" : "GET"];
    const target = { host: "127.0.0.1", port, servername: hostname, path: route, method, headers, ca, agent: false };
    return new Promise<import("node:http").IncomingMessage>((resolve, reject) =>
      https.request(target, resolve).on("error", reject).end(JSON.stringify(body)),
    );
  }

  accessLog() {
    return fs.readFileSync(path.join(this.folder, "access.log"), "utf8");
  }

  async startNginx(edits: [string, string][] = []) {
    const { hostname, port } = new URL(this.url);
    const wildcard = hostname.replace("chat", "*.apps");
    const key = path.join(this.folder, "key.pem");
    const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=${hostname}
      -addext subjectAltName=DNS:${hostname},DNS:${wildcard} -addext basicConstraints=CA:FALSE`;
    execFileSync("openssl", [...request.split(/\s+/), "-keyout", key, "-out", this.certificate], { stdio: "pipe" });
    let recipe = fs.readFileSync(RECIPE, "utf8");
    for (const [example, own] of [
      ["server 127.0.0.1:7340;", this.ports.map((port) => `server 127.0.0.1:${port};`).join("")],
      ["listen 443", `listen 127.0.0.1:${port}`],
      ["chat.example.com *.example-apps.net", `${hostname} ${wildcard}`],
      ["/etc/ssl/casement/fullchain.pem", this.certificate],
      ["/etc/ssl/casement/privkey.pem", key],
      ["/var/log/nginx/casement.log", "access.log"],
      ...edits,
    ]) {
      expect(recipe).toContain(example);
      recipe = recipe.replace(example, () => own);
    }
    const scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((use) => `${use}_temp_path ${use};`);
    const main = "daemon off; master_process off; pid nginx.pid; events {}";
    fs.writeFileSync(`${this.folder}/nginx.conf`, `${main} http { access_log off; ${scratch.join(" ")}\n${recipe} }`);
    await this.#nginx?.stop();
    const env = { PATH: `${process.env.PATH}:/usr/sbin` };
    this.#nginx = this.spawn(["nginx", "-p", this.folder, "-c", "nginx.conf", "-e", "stderr"], { env });
    // nginx answers plain HTTP on a TLS port itself, so no node is marked as down for not having started yet.
    await this.#nginx.answers(`http://127.0.0.1:${port}`, { anyStatus: true });
  }
}
