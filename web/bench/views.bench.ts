// How soon the official examples are painted and answer, in Casement and in its peers.
import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import type { Browser, Locator, Page } from "@playwright/test";
import { say, test } from "../e2e/harness/index.js";
import { casement, EXAMPLES, peers, serveExample, type Visit } from "./hosts.js";
import { compare, fromClick, glance, inFreshPage, median, next, now } from "./stopwatch.js";

const pluginAt = (url: string) => `[plugins.example]\nurl = "${url}"\n`;

/** One measurement for each host, which begins with its button on show. */
const onEach = (
  browser: Browser,
  hosts: Record<string, Visit>,
  title: string,
  measure: (page: Page, open: Locator) => Promise<number>,
) =>
  Object.fromEntries(
    Object.entries(hosts).map(([name, visit]) => [
      name,
      (round: number) =>
        inFreshPage(browser, async (page) => {
          const open = await visit(page, title, round);
          await open.waitFor();
          await glance();
          return measure(page, open);
        }),
    ]),
  );

/** Stands before an MCP server, and notes when each result of one tool leaves it. */
async function resultClock(server: string, tool: string) {
  const clock = { url: "", at: 0, stop: () => relay.close().closeAllConnections() };
  const relay = http.createServer(async (request, response) => {
    const body = await text(request);
    const upstream = http.request(server, { method: request.method, headers: request.headers }, (reply) => {
      if (body.includes(`"name":"${tool}"`)) reply.once("data", () => (clock.at = now()));
      reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    });
    upstream.on("error", () => response.destroy()).end(body);
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  clock.url = `http://127.0.0.1:${relay.address().port}/mcp`;
  return clock;
}

for (const [name, { title, tool }] of Object.entries(EXAMPLES)) {
  test(`launch ${name}`, async ({ browser, start, serve }) => {
    const server = await serveExample(start, name);
    const hosts = {
      Casement: casement(await serve({ toml: pluginAt(server) })),
      "Casement with start_ahead = false": casement(await serve({ toml: `${pluginAt(server)}start_ahead = false` })),
      ...(await peers(start, server)),
    };
    // The Inspector paints no View of these at a click.
    if (["sheet-music", "threejs"].includes(name)) Reflect.deleteProperty(hosts, "Inspector");
    const measure = (page: Page, open: Locator) => fromClick(page, "painted", () => open.click());
    await compare(`Click to painted View, ${name}`, onEach(browser, hosts, title, measure));
  });

  test(`turn ${name}`, async ({ browser, start, serve, model }) => {
    const clock = await resultClock(await serveExample(start, name), tool);
    const hosts = { Casement: casement(await serve({ toml: pluginAt(clock.url), model })) };
    const measure = async (page: Page) => {
      const slowly = [{ call: { name: `example__${tool}` } }, { arguments: "{" }, { delay: 300 }, { arguments: "}" }];
      await model.script(slowly, "There it is.");
      const [painted] = await Promise.all([next(page, "painted"), say(page, "Show it")]);
      await page.getByText("There it is.").waitFor();
      return painted - clock.at;
    };
    await compare(`Tool result to painted View in a turn, ${name}`, onEach(browser, hosts, title, measure)).finally(
      clock.stop,
    );
  });
}

test("click in a View", async ({ browser, start, serve }) => {
  const server = await serveExample(start, "basic-vanillajs");
  const hosts = { Casement: casement(await serve({ toml: pluginAt(server) })), ...(await peers(start, server)) };
  const measure = async (page: Page, open: Locator) => {
    await fromClick(page, "painted", () => open.click());
    await glance();
    const buttons = page.frames().map((frame) => frame.getByRole("button", { name: "Get Server Time" }));
    const counts = await Promise.all(buttons.map((button) => button.count()));
    const times = [];
    while (times.length < 15) times.push(await fromClick(page, "changed", () => buttons[counts.indexOf(1)].click()));
    return median(times);
  };
  await compare("Click in a View to its updated DOM", onEach(browser, hosts, "Get Time", measure));
});

test("page script", async ({ browser, start, serve }) => {
  const server = await serveExample(start, "basic-vanillajs");
  const hosts = { Casement: casement(await serve({ toml: pluginAt(server) })), ...(await peers(start, server)) };
  const weigh = (visit: Visit) => (round: number) =>
    inFreshPage(browser, async (page) => {
      const scripts: Promise<Buffer>[] = [];
      page.on("response", (reply) => {
        // A `blob:` script is the View's own, which is inline in other hosts.
        if (reply.request().resourceType() === "script" && !reply.url().startsWith("blob:")) scripts.push(reply.body());
      });
      const open = await visit(page, "Get Time", round);
      await fromClick(page, "painted", () => open.click());
      return (await Promise.all(scripts)).reduce((sum, script) => sum + gzipSync(script).length, 0) / 1000;
    });
  const measures = Object.fromEntries(Object.entries(hosts).map(([name, visit]) => [name, weigh(visit)]));
  await compare("Script up to the first View, gzip", measures, { unit: "kB", rounds: 1 });
});
