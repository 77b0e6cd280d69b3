import { test as base, type Host } from "../harness/index.js";

export const mint = (host: Host, seconds: number) => host.cli("token", "--user", "ada", "--expires-in", `${seconds}s`);

export const test = base.extend({
  /** Starts Casement and a site that it allows, whose page has the policy that docs/embedding.md gives. */
  embedding: async ({ serve, site, page }, use) => {
    await use(async ({ toml = "", allowed = true, ...options } = {}) => {
      const home = await site();
      const origins = JSON.stringify(allowed ? [home.url] : []);
      const host = await serve({ ...options, toml: `allowed_origins = ${origins}\n${toml}` });
      home.headers["content-security-policy"] = [
        "default-src 'none'; style-src 'self'; require-trusted-types-for 'script'; trusted-types lit-html",
        `script-src 'self' ${host.url}`,
        `connect-src 'self' ${host.url} ${host.url.replace("http", "ws")}`,
        `frame-src http://*.localhost:${host.port} ${host.url}`,
      ].join("; ");
      /** `script` runs before the elements are defined. What they raise is collected in `heard`. */
      async function show(body: string, script = "") {
        home.files["/page.js"] = `window.heard = [];
          for (const name of ["log", "message", "link", "size", "approval", "conversation", "error"]) {
            addEventListener("casement-" + name, ({ detail }) => heard.push({ name, ...detail }));
          }
          addEventListener("securitypolicyviolation", (event) => heard.push({ name: "violation", directive: event.violatedDirective }));
          ${script}`;
        home.files["/"] = `<!doctype html><html lang="en"><script type="module" src="/page.js"></script>
          <script type="module" src="${host.url}/embed.js"></script>${body}`;
        await page.goto(home.url);
      }
      const heard = (name: string) =>
        page.evaluate((name) => window.heard.filter((event) => event.name === name), name);
      return { host, home, show, heard, signedIn: `server="${host.url}" token="${host.token()}"` };
    });
  },
});
