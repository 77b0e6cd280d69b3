// A View that may not start ahead waits as text, in a document that has its rights already.
import { button } from "./chat/helpers.js";
import { BROWSER, test } from "./view/browsers.js";
import { expect, heard, inView, running, spec } from "./view/fixture.js";
import { raw } from "./view/html.js";

/** Markup that would end the text that holds it, and then every kind of markup that fetches. */
const reaching = (url: string) => `
  </script><!--</script>-->
  <link rel="preconnect" href="${url}"><link rel="stylesheet" href="${url}/style.css">
  <img src="${url}/image"><iframe src="${url}/frame"></iframe><script src="${url}/classic.js"></script>
  <script type="module">import "${url}/imported.js"</script>
  <script type="module">fetch("${url}/from-module")</script>
  <script>fetch("${url}/from-" + performance.getEntriesByType("navigation")[0].name.split("?")[1])</script>`;
const REACHED = ["/classic.js", "/frame", "/from-held", "/from-module", "/image", "/imported.js", "/style.css"];

/** Once a frame has been told to hold the View and has had time to, tells the test and opens the app. */
const CLICKER = `
  const within = (root) => [...root.querySelectorAll("*")].flatMap((node) => [node, ...(node.shadowRoot ? within(node.shadowRoot) : [])]);
  const { postMessage } = MessagePort.prototype;
  MessagePort.prototype.postMessage = function (message) {
    postMessage.call(this, message);
    if (message?.method === "hold")
      setTimeout(() => fetch("/clicking").then(() => within(document).find((node) => node.matches("button.title")).click()), 1500);
  };`;

// WebKit has no `moveBefore`, so nothing is loaded there before the click.
for (const origin of BROWSER === "webkit" ? [] : ["named", "opaque"]) {
  test(`a held View reaches its domain after the click and not before: ${origin}`, async ({ stage, site, visit }) => {
    const granted = await site();
    const url = `http://127.0.0.1:${granted.port}`;
    granted.headers["access-control-allow-origin"] = "*";
    let connections = 0;
    granted.server.on("connection", () => connections++);
    const { host, embedder, publish } = await stage({
      html: raw("connect()", reaching(url)),
      ui: { csp: { connectDomains: [url], resourceDomains: [url], frameDomains: [url] } },
      toml: origin === "opaque" ? 'view_origin = "opaque"' : "",
    });
    const beforeClick = [];
    embedder.files["/clicker.js"] = CLICKER;
    embedder.files["/clicking"] = () => `${beforeClick.push(connections)}`;
    const chat = `<casement-chat server="${host.url}" token="${host.token()}"></casement-chat>`;
    visit(publish(`<script src="/clicker.js"></script>${chat}`));
    await expect.poll(() => [...new Set(granted.requests)].sort(), { timeout: 60_000 }).toEqual(REACHED);
    expect(beforeClick).toEqual([0]);
  });
}

/** The frame that holds the View, once its first module has been compiled. */
async function compiled(page) {
  const find = () => page.frames().find((frame) => frame.parentFrame()?.parentFrame());
  await expect.poll(find).toBeTruthy();
  await find()
    .locator("link")
    .first()
    .evaluate((link) => new Promise((onload) => link.after(Object.assign(link.cloneNode(), { onload }))));
  return find();
}

test("a held View runs only at the click, in order and with exactly its devices", async ({ page, stage, context }) => {
  await context.grantPermissions(["geolocation"]);
  await context.setGeolocation({ latitude: 22, longitude: 114 });
  const body = `
    <script type="module">
      (window.ran ??= []).push("module");
      window.address = import.meta.url;
      window.isCompiled = new Error().stack.includes("blob:");
      navigator.geolocation.getCurrentPosition(({ coords }) => (window.latitude = coords.latitude));
    </script>
    <script type="module">import "data:text/javascript,"; ran.push("importer"); connect()</script>`;
  const html = raw(`(window.ran ??= []).push("classic")`, body);
  const { host } = await stage({ html, ui: { permissions: { geolocation: {} } } });
  await host.open(page);
  const frame = await compiled(page);
  expect(await frame.evaluate(() => [window.ran, window.latitude])).toEqual([undefined, undefined]);
  await expect(frame.locator("link")).toHaveCount(2);

  await button(page, "Probe").click();
  await running(page);
  await expect.poll(() => inView(page, () => window.latitude)).toBe(22);
  const facts = () =>
    inView(page, () => ({
      ran,
      isCompiled,
      ordinary: [address === location.href, location.search, document.compatMode],
      devices: ["camera", "microphone", "geolocation"].filter((name) => document.featurePolicy.allowsFeature(name)),
    }));
  const ran = ["classic", "module", "importer"];
  const expected = { ran, ordinary: [true, "", "CSS1Compat"], devices: ["geolocation"] };
  expect(await facts()).toEqual({ ...expected, isCompiled: true });

  await inView(page, () => void setTimeout(() => location.reload()));
  await expect.poll(() => facts().catch(() => {})).toEqual({ ...expected, isCompiled: false });
  await running(page);
  await expect(button(page, "Inspect")).toBeVisible();
});

test("a held View keeps its policy, and a strict one still runs its modules", async ({ page, stage, site }) => {
  const undeclared = await site();
  const script = `fetch("${undeclared.url}").catch(() => connect())`;
  const html = raw("", `<script type="module">${script}</script>`);
  const { host } = await stage({ html, toml: "strict_csp = true\nstart_ahead = false" });
  await Promise.all([page.waitForEvent("console", (message) => message.text().includes("blob:")), host.open(page)]);
  await button(page, "Probe").click();
  await running(page);
  await expect(button(page, "1 problem")).toBeVisible();
  await inView(page, (url) => void setTimeout(() => location.assign(url)), undeclared.url);
  await expect(page.getByText("It tried to go to another page.")).toBeVisible();
  expect(undeclared.requests).toEqual([]);
});

test("a module of several megabytes is loaded ahead too, and runs once at the click", async ({ page, stage }) => {
  const module = `<script type="module">(window.lengths ??= []).push("${"x".repeat(3_000_000)}".length)</script>`;
  const { host } = await stage({ html: raw("connect()", module), toml: "start_ahead = false" });
  await host.open(page);
  const frame = await compiled(page);
  expect(await frame.evaluate(() => window.lengths)).toBeUndefined();
  await button(page, "Probe").click();
  await running(page);
  expect(await inView(page, () => window.lengths)).toEqual([3_000_000]);
  await expect(frame.locator("script[src^='blob:']")).toHaveCount(1);
});

test("a held View is not shown once its template has changed", async ({ page, stage }) => {
  const html = (name: string) => raw("connect()", `<script type="module">window.release = "${name}"</script>`);
  const { host, app } = await stage({ html: html("first"), cache: { ttlMs: 0 }, toml: "start_ahead = false" });
  await host.open(page);
  await compiled(page);
  app.set(spec({ html: html("second") }));
  await button(page, "Probe").click();
  await running(page);
  expect(await inView(page, () => window.release)).toBe("second");
  expect(await heard(page, "tool-input")).toHaveLength(1);
});

test("a View opens although the document that should hold it did not load", async ({ page, stage }) => {
  const { host } = await stage({ toml: "start_ahead = false" });
  await page.route(/\?held$/, (route) => route.abort());
  await Promise.all([page.waitForEvent("requestfailed"), host.open(page)]);
  await button(page, "Probe").click();
  await running(page);
  expect(await inView(page, () => origin)).toContain(".localhost");
});
