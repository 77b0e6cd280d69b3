// Shows Views in a page of another origin, under that page's own strict CSP.
import { test as base, expect, view } from "../harness/index.js";
import { raw } from "./html.js";

export { expect, view };

export const URI = "ui://app/view.html";
export const RESULT = {
  content: [{ type: "text", text: "The tool's text 你好" }],
  structuredContent: { marker: "structured 🪟" },
  _meta: { marker: "meta" },
};

/** A server whose tool `show` opens `html`, and whose tool `echo` echoes. */
export const spec = ({
  html = raw(),
  ui = {},
  reply = { result: RESULT },
  tools = [],
  resources = [],
  cache = {},
} = {}) => ({
  cache,
  tools: [{ name: "show", title: "Probe", _meta: { ui: { resourceUri: URI } }, reply }, { name: "echo" }, ...tools],
  resources: [{ uri: URI, text: html, _meta: { ui } }, ...resources],
});

const RECORDER = `
  window.events = [];
  window.violations = [];
  addEventListener("securitypolicyviolation", (event) => violations.push(event.violatedDirective));
  for (const name of ["log", "message", "link", "size", "error", "approval", "display-mode"])
    addEventListener("casement-" + name, ({ detail }) => events.push({ name, ...detail }));`;

export const test = base.extend({
  /** Starts Casement with the plugin `app`, and a site that may embed it. */
  stage: async ({ page, serve, plugin, site }, use) => {
    await use(async ({ top = "", toml = "", model, frameSrc, ...options } = {}) => {
      const app = plugin(spec(options));
      const embedder = await site();
      const host = await serve({
        model,
        toml: `allowed_origins = ["${embedder.url}"]\n${top}\n${app.toml("app")}${toml}`,
      });
      const frames = frameSrc?.(host) ?? `${host.url} http://*.localhost:${host.port}`;
      embedder.headers["content-security-policy"] =
        `default-src 'self'; script-src 'self' ${host.url}; connect-src 'self' ${host.url} ws://127.0.0.1:${host.port}; frame-src 'self' ${frames}`;
      embedder.files["/recorder.js"] = RECORDER;
      const tag = (threadId: string, attributes = "") =>
        `<casement-view server="${host.url}" token="${host.token()}" thread-id="${threadId}" ${attributes}></casement-view>`;
      const publish = (body: string, css = "") => {
        embedder.files["/page.css"] = css;
        embedder.files["/"] = `<!doctype html><html lang="en"><link rel="stylesheet" href="/page.css">
          <script src="/recorder.js"></script><script type="module" src="${host.url}/embed.js"></script><body>${body}`;
        return embedder.url;
      };
      const embed = (body: string, css = "") => page.goto(publish(body, css));
      /** The details of the `casement-NAME` events so far. */
      const events = (name: string) =>
        page.evaluate((name) => window.events.filter((event) => event.name === name), name);
      const logs = async () => (await events("log")).map(({ data }) => data);
      return { app, host, embedder, tag, publish, embed, events, logs };
    });
  },

  /** Runs `show` and embeds its View. */
  show: async ({ stage }, use) => {
    await use(async ({ args, attributes, css, ...options } = {}) => {
      const staged = await stage(options);
      const call = await staged.host.run("app", "show", args);
      await staged.embed(staged.tag(call.ThreadId, attributes), css);
      return { ...staged, ...call };
    });
  },
});

/** Runs a function in a View. Browsers count this as a gesture there. */
export const inView = (page, run, argument?, index = -1) =>
  view(page, index)
    .locator("html")
    .evaluate(new Function("_", "argument", `return (${run})(argument)`), argument);

export const ask = (page, method: string, params?: unknown) =>
  inView(page, ([method, params]) => window.ask(method, params), [method, params]);

/** The `params` of each `ui/notifications/NAME`, or each message called `name`, that the View has received. */
export const heard = (page, name: string, index = -1) =>
  inView(
    page,
    (name) => window.wire.filter(({ method }) => method?.endsWith(name)).map(({ params }) => params),
    name,
    index,
  );

export const running = (page, index = -1) =>
  expect.poll(() => heard(page, "tool-result", index).catch(() => [])).toHaveLength(1);

export const frameHeight = async (page, index = -1) =>
  (await page.locator("casement-view").nth(index).locator(".frame").boundingBox()).height;

export const audited = (host) => host.cli("audit", "--json");
