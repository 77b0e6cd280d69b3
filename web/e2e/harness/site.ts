import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";

const TYPES = { js: "text/javascript", css: "text/css", json: "application/json" };

/** A web site on another origin, such as an embedding page, or a listener that must stay silent. */
export class Site {
  /** What to answer, by path. It may be filled in after the site has started. */
  files: Record<string, string | (() => string | Promise<string>)> = {};
  headers: Record<string, string> = {};
  /** The path of every request so far. */
  readonly requests: string[] = [];
  port = 0;

  readonly server = http.createServer(async (request, response) => {
    this.requests.push(request.url);
    const [path] = request.url.split("?");
    const file = this.files[path];
    const type = TYPES[path.split(".").pop()] ?? "text/html";
    response.writeHead(file === undefined ? 404 : 200, { "content-type": `${type}; charset=utf-8`, ...this.headers });
    response.end(typeof file === "function" ? await file() : file);
  });

  /** Under `localhost`, which is another site than Casement's `127.0.0.1`. */
  get url() {
    return `http://localhost:${this.port}`;
  }

  async start() {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.port = (this.server.address() as AddressInfo).port;
  }

  stop() {
    this.server.close().closeAllConnections();
  }
}
