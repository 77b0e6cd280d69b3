import dgram from "node:dgram";
import { setTimeout as sleep } from "node:timers/promises";
import { BROWSER, test } from "./view/browsers.js";
import { expect, spec } from "./view/fixture.js";
import { raw } from "./view/html.js";
import { ATTEMPTS, SECRETS, WAYS_OUT } from "./view/ways-out.js";

const ways = Object.keys(WAYS_OUT);

const MODES = {
  localhost: {},
  sandbox_domain: { top: 'sandbox_domain = "apps.localhost"' },
  // The page refuses the named origins, as a network that cannot resolve them would.
  opaque: { frameSrc: (host) => host.url },
};

/** What docs/security.md says is not stopped in this browser, and what has no working control there. */
const KNOWN = {
  chromium: { open: [], cookies: ["sandbox_domain"], untestable: [] },
  firefox: { open: ["preconnect", "WebRTC"], cookies: ["sandbox_domain"], untestable: [] },
  webkit: { open: ["preconnect"], cookies: [], untestable: ["another app's cookie", "WebRTC"] },
}[BROWSER];

/** Passes on to the test what Views log, and shows the attempts once the other app has left its secrets. */
const REPORTER = `
  const show = () => document.body.append(document.querySelector("template").content);
  addEventListener("casement-log", ({ detail }) =>
    detail.data === "secrets" ? show() : fetch("/report?" + new URLSearchParams(detail.data)));`;
const GRID = "casement-view, iframe { display: inline-block; width: 130px; height: 90px }";

const reports = (site, kind: string) =>
  site.requests.map((path) => new URL(path, site.url).searchParams.get(kind)).filter(Boolean);

/** For each way, a port that hears TCP and UDP. */
async function listeners(site) {
  const heard = new Set<string>();
  const urls = {};
  for (const way of ways) {
    const { server, port } = await site();
    const udp = dgram.createSocket("udp4").on("message", () => heard.add(way));
    udp.bind(port, "127.0.0.1").unref();
    server.on("connection", () => heard.add(way)).on("close", () => udp.close());
    urls[way] = `http://127.0.0.1:${port}/`;
  }
  return {
    urls,
    escaped: (reporter) => ways.filter((way) => heard.has(way) || reports(reporter, "escaped").includes(way)),
  };
}

test("the control: every way leads out of an ordinary frame", async ({ site, visit }) => {
  const [plain, { urls, escaped }] = [await site(), await listeners(site)];
  const at = (label: string, path: string) => `http://${label}.plain.localhost:${plain.port}${path}`;
  const frames = ways.map((_, index) => `<iframe src='${at("a", `/proxy?${index}`)}'></iframe>`);
  plain.files = {
    "/": `<!doctype html><style>${GRID}</style><iframe src="${at("a", "/secrets")}" onload="document.body.append(later.content)"></iframe><template id="later">${frames.join("")}</template>`,
    "/secrets": `<script>${SECRETS}</script>`,
    "/proxy": `<body><script>document.body.append(Object.assign(document.createElement("iframe"), { src: "/view" + location.search }))</script>`,
    "/view": `<body><script>${ATTEMPTS}
      const [way, url] = ${JSON.stringify(Object.entries(urls))}[location.search.slice(1)];
      attempt(way, url, (report) => fetch("/report?" + new URLSearchParams(report)))</script>`,
    "/missing": "Not found",
    "/worker.js": "",
  };
  visit(plain.url);
  await expect
    .poll(() => escaped(plain), { timeout: 40_000 })
    .toEqual(ways.filter((way) => !KNOWN.untestable.includes(way)));
});

for (const [mode, options] of Object.entries(MODES)) {
  test(`no way leads out of a View: ${mode}`, async ({ stage, plugin, site, visit }) => {
    const { urls, escaped } = await listeners(site);
    // The other app may reach every listener, so borrowing its rights would be heard.
    const other = plugin(
      spec({
        html: raw(`${SECRETS}; log("secrets"); connect()`),
        ui: { csp: { connectDomains: Object.values(urls) } },
      }),
    );
    const html = raw(
      `${ATTEMPTS}; handlers["tool-input"] = ({ arguments: { way, url } }) => (log({ origin }), attempt(way, url, log)); connect()`,
    );
    const { host, embedder, publish, tag } = await stage({ ...options, html, toml: other.toml("other") });
    const calls = await Promise.all(ways.map((way) => host.run("app", "show", { way, url: urls[way] })));
    embedder.files["/reporter.js"] = REPORTER;
    const attempts = calls.map(({ ThreadId }) => tag(ThreadId)).join("");
    const first = tag((await host.run("other", "show")).ThreadId);
    const url = publish(`<script src="/reporter.js"></script>${first}<template>${attempts}</template>`, GRID);
    visit(url);

    await expect.poll(() => reports(embedder, "tried").sort(), { timeout: 70_000 }).toEqual(ways.toSorted());
    const origin = { localhost: /^http:\/\/[^.]+\.localhost:/, sandbox_domain: /\.apps\.localhost:/, opaque: /^null$/ }[
      mode
    ];
    expect([...new Set(reports(embedder, "origin"))]).toEqual([expect.stringMatching(origin)]);
    // Longer than the slowest attempt takes to give up.
    await sleep(4000);
    const cookie = KNOWN.cookies.includes(mode) ? ["another app's cookie"] : [];
    expect(escaped(embedder)).toEqual([...cookie, ...KNOWN.open]);
  });
}
