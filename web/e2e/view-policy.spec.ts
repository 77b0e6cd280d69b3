import { once } from "node:events";
import net from "node:net";
import { expect, inView, running, spec, test, URI, view } from "./view/fixture.js";
import { raw } from "./view/html.js";

const originOf = (page, index = -1) => inView(page, () => origin, undefined, index);

for (const where of ["read result", "list entry"]) {
  test(`each list declared on the ${where} opens its own origin and no other`, async ({ page, stage, site }) => {
    const sites = { connect: await site(), resource: await site(), frame: await site(), baseUri: await site() };
    const csp = Object.fromEntries(Object.entries(sites).map(([list, { url }]) => [`${list}Domains`, [url]]));
    const { host, app, embed, tag } = await stage();
    const meta = { [where === "read result" ? "_meta" : "listMeta"]: { ui: { csp } } };
    app.set({ ...spec(), resources: [{ uri: URI, text: raw(), ...meta }] });
    await embed(tag((await host.run("app", "show")).ThreadId));
    await running(page);
    expect(await inView(page, () => greeting.hostCapabilities.sandbox.csp)).toEqual(csp);
    const bases = await inView(
      page,
      async (urls) => {
        const load = (tag, src) =>
          new Promise((done) =>
            document.body.append(Object.assign(document.createElement(tag), { src, onload: done, onerror: done })),
          );
        const bases = [];
        for (const url of urls) {
          await fetch(`${url}/connect`, { mode: "no-cors" }).catch(() => {});
          await Promise.all([
            load("img", `${url}/resource`),
            load("script", `${url}/resource`),
            load("iframe", `${url}/frame`),
          ]);
          const base = document.head.appendChild(Object.assign(document.createElement("base"), { href: url }));
          bases.push(document.baseURI.startsWith(url));
          base.remove();
        }
        return bases;
      },
      Object.values(sites).map(({ url }) => url),
    );
    expect(bases).toEqual([false, false, false, true]);
    expect(Object.values(sites).map(({ requests }) => [...new Set(requests)])).toEqual([
      ["/connect"],
      ["/resource"],
      ["/frame"],
      [],
    ]);
    await expect(page.getByRole("button", { name: "Can reach any site" })).toBeVisible();
  });
}

const WORKS = `
  localStorage.setItem("a", 1);
  sessionStorage.b = 2;
  window.works = Promise.all([
    localStorage.getItem("a") + sessionStorage.getItem("b") + localStorage.length,
    new Promise((resolve) => (new Worker(URL.createObjectURL(new Blob(["postMessage('worker')"]))).onmessage = ({ data }) => resolve(data))),
    WebAssembly.instantiate(new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0])).then(() => "wasm"),
    fetch(URL.createObjectURL(new Blob(["blob"]))).then((reply) => reply.text()),
    eval("'eval'"),
    new Promise((resolve) => {
      document.forms[0].onsubmit = (event) => (event.preventDefault(), resolve("submit"));
      document.forms[0].requestSubmit();
    }),
  ]);
  new FontFace("f", "url(data:font/woff2;base64,AAAA)").load().catch(() => {});
  connect()`;

for (const origin of ["named", "opaque"]) {
  test(`storage, workers, wasm, blobs, data fonts and forms work: ${origin} origin`, async ({ page, show }) => {
    await show({ html: raw(WORKS, "<form></form>"), toml: origin === "opaque" ? 'view_origin = "opaque"' : "" });
    await running(page);
    expect((await originOf(page)) === "null").toBe(origin === "opaque");
    expect(await inView(page, () => window.works)).toEqual(["121", "worker", "wasm", "blob", "eval", "submit"]);
    await expect(page.getByRole("button", { name: "Inspect" })).toBeVisible();
  });
}

test("strict_csp blocks eval, and says so", async ({ page, show }) => {
  const { logs } = await show({
    html: raw(`connect(); try { eval("1") } catch (error) { log(error.name) }`),
    toml: "strict_csp = true",
  });
  await expect.poll(logs).toEqual(["EvalError"]);
  await page.getByRole("button", { name: "1 problem" }).click();
  await expect(page.getByRole("complementary")).toContainText("No declaration allows this.");
});

test("HTML of any shape gets the policy and the prelude, and no quirks mode", async ({ page, stage, site }) => {
  const listener = await site();
  const script = raw(`fetch("${listener.url}").catch(() => connect())`).replace(/.*?(?=<script>)/, "");
  const shapes = [
    `<!doctype html>${script}`,
    `\ufeff<!-- <head> -->\r\n<!DOCTYPE html><html lang="zh" data-a=">">${script}<head class="a"></head><body class="b">`,
    script,
  ];
  const { host, app, embed, tag } = await stage();
  for (const html of shapes) {
    app.set(spec({ html }));
    await embed(tag((await host.run("app", "show")).ThreadId));
    await running(page);
    expect(await inView(page, () => document.compatMode)).toBe("CSS1Compat");
    await expect(page.getByRole("button", { name: "1 problem" })).toBeVisible();
  }
  expect(listener.requests).toEqual([]);
});

test("a View gets the devices that it declared and no others", async ({ page, show, context }) => {
  await context.grantPermissions(["geolocation"]);
  await context.setGeolocation({ latitude: 22, longitude: 114 });
  await show({ ui: { permissions: { geolocation: {}, clipboardWrite: {} } } });
  await running(page);
  const features = ["camera", "microphone", "geolocation", "clipboard-write"];
  expect(
    await inView(page, (all) => all.filter((name) => document.featurePolicy.allowsFeature(name)), features),
  ).toEqual(features.slice(2));
  expect(
    await inView(page, () =>
      new Promise((...ends) => navigator.geolocation.getCurrentPosition(...ends)).then(({ coords }) => coords.latitude),
    ),
  ).toBe(22);
});

test("users, plugins and policies each have their own origin, and a View cannot go to another's", async ({
  page,
  stage,
  plugin,
}) => {
  const twin = plugin(spec({ html: raw(`log("loaded"); connect()`) }));
  const { host, app, embed, tag, logs } = await stage({ toml: twin.toml("twin") });
  const tags = [];
  for (const id of ["app", "app", "twin"]) tags.push(tag((await host.run(id, "show")).ThreadId));
  const bob = host.token("bob");
  const { ConversationId } = await host.api("CreateConversation", {}, bob);
  const { McpApp } = await host.api("RunTool", { ConversationId, PluginId: "app", ToolName: "show" }, bob);
  tags.push(tag(McpApp.ThreadId).replace(host.token(), bob));
  app.set(spec({ ui: { csp: { connectDomains: ["https://api.example.test"] } } }));
  tags.push(tag((await host.run("app", "show")).ThreadId));
  await embed(tags.join(""));
  const origins = [];
  for (const index of tags.keys()) origins.push(await running(page, index).then(() => originOf(page, index)));
  expect(origins.map((origin) => origins.indexOf(origin))).toEqual([0, 0, 2, 3, 4]);
  expect(await inView(page, () => [originAgentCluster, document.referrer, top.length])).toEqual([true, "", 0]);

  const address = await inView(page, () => location.href, undefined, 2);
  await inView(page, (address) => void setTimeout(() => location.assign(address)), address, 0);
  await expect(page.getByRole("status")).toContainText("tried to go to another page");
  expect(await logs()).toEqual(["loaded"]);
});

test("behind a proxy under another name, with one port and no wildcard, Views fall back and that is remembered", async ({
  page,
  stage,
}) => {
  const forwarder = net.createServer().listen(0, "127.0.0.1").unref();
  await once(forwarder, "listening");
  const url = `http://chat.test:${forwarder.address().port}`;
  const { host } = await stage({ top: `public_url = "${url}"\nsandbox_domain = "unresolved.invalid"` });
  forwarder.on("connection", (socket) =>
    socket
      .on("error", () => {})
      .pipe(net.connect(host.port, "127.0.0.1").on("error", () => {}))
      .pipe(socket),
  );
  const tried = [];
  page.on("request", (request) => request.url().includes(".invalid") && tried.push(request.url()));

  const { ConversationId } = await host.run("app", "show");
  await page.goto(`${url}/c/${ConversationId}#token=${host.token()}`);
  await running(page);
  expect(await originOf(page)).toBe("null");
  expect(tried.splice(0)).not.toEqual([]);
  await host.run("app", "show", {}, ConversationId);
  await expect(view(page, 1).getByText("A View")).toBeVisible();
  expect(tried).toEqual([]);
  forwarder.close();
});
