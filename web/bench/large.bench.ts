// The page with large inputs, each beside a small one.
import type { Page } from "@playwright/test";
import { app, button, READ_ONLY, replying } from "../e2e/chat/helpers.js";
import { expect, type Host, say } from "../e2e/harness/index.js";
import type { Model } from "../e2e/harness/model.js";
import { test } from "./canned.js";
import { compare, fromClick, glance, inFreshPage } from "./stopwatch.js";

const NO_RATES = "[limits]\ncalls_per_minute = 0\n";
const SENTENCE = "A line with **bold**, `code` and a [link](https://example.com/) in it.";

/** Milliseconds for which `act` keeps the page's main thread busy. */
async function busyTime(page: Page, act: () => Promise<unknown>) {
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const busy = async () =>
    (await session.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value;
  const before = await busy();
  await act();
  return ((await busy()) - before) * 1000;
}

/** Makes a conversation of `blocks` runs, each of `turns` questions and replies, one tool's text and one View. */
async function conversation(host: Host, model: Model, Title: string, blocks: number, turns: number) {
  const { ConversationId } = await host.api("CreateConversation");
  const ask = {
    method: "POST",
    headers: { authorization: `Bearer ${host.token()}`, "content-type": "application/json" },
    body: JSON.stringify({ ConversationId, Contents: [{ Type: "text", Text: "What next?" }] }),
  };
  for (let block = 0; block < blocks; block++) {
    // This keeps the model's context short, and with it the time that making the conversation takes.
    if (block) await host.api("ResetConversation", { ConversationId });
    await model.script(...Array(turns).fill(SENTENCE));
    for (let turn = 0; turn < turns; turn++)
      expect(await (await fetch(`${host.url}/adp/v2/chat`, ask)).text()).toContain("**bold**");
    for (const tool of ["echo", "show"]) await host.run("sample", tool, { block }, ConversationId);
  }
  await host.api("ModifyConversation", { ConversationId, Title });
}

test("long conversation", async ({ browser, serve, plugin, model }) => {
  const sample = plugin(app({ body: '<p style="height:300px">A View</p>', tools: [{ name: "echo", ...READ_ONLY }] }));
  const host = await serve({ toml: NO_RATES + sample.toml("sample"), model });
  await conversation(host, model, "Long", 500, 9);
  await conversation(host, model, "Short", 1, 4);
  const open = (name: string) => () =>
    inFreshPage(browser, async (page) => {
      await host.open(page);
      const link = page.getByRole("link", { name, exact: true });
      await link.waitFor();
      await glance();
      return fromClick(page, "painted", () => link.click());
    });
  await compare("Click on a conversation to its painted View", {
    "10 messages": open("Short"),
    "10,000 messages with 500 Views": open("Long"),
  });
});

const REPLIES = {
  paragraphs: ["", `${SENTENCE}\n\n`],
  "one list": ["", `- ${SENTENCE}\n`],
  "one table": ["| A | B |\n|---|---|\n", `| cell | ${SENTENCE} |\n`],
  "one code block": ["```\n", `${SENTENCE}\n`],
};

for (const [shape, [opening, line]] of Object.entries(REPLIES)) {
  test(`streamed reply of ${shape}`, async ({ browser, serve, model }) => {
    const host = await serve({ model });
    const stream = (kilobytes: number) => () =>
      inFreshPage(browser, async (page) => {
        const lines = Array(Math.ceil((kilobytes * 1000) / line.length)).fill([{ text: line }, { delay: 5 }]);
        await model.script([{ text: opening || "\n" }, ...lines.flat()]);
        await host.open(page);
        await glance();
        const log = await page.locator("casement-messages").elementHandle();
        const finished = (list) =>
          new Promise((resolve) =>
            setInterval(() => list.shadowRoot.querySelector(".markdown.success") && resolve(0), 100),
          );
        return busyTime(page, () => Promise.all([say(page, "Go on"), log.evaluate(finished)]));
      });
    await compare(
      `Page CPU for a streamed reply of ${shape}`,
      { "20 kB": stream(20), "80 kB": stream(80) },
      { rounds: 1 },
    );
  });
}

test("many tools", async ({ browser, serveCanned }) => {
  const withApps = async (count: number) => {
    const { tools, resources } = app({ tool: { description: SENTENCE } });
    const others = Array.from({ length: count - 1 }, (_, n) => ({ ...tools[0], name: `app_${n}`, title: `App ${n}` }));
    return serveCanned({ tools: [...tools, ...others], resources });
  };
  const [few, many] = [await withApps(2), await withApps(2000)];
  const both = (measure: (page: Page) => Promise<number>) => {
    const on = (host: Host) => () =>
      inFreshPage(browser, async (page) => {
        await host.open(page);
        return measure(page);
      });
    return { "2 apps": on(few), "2,000 apps": on(many) };
  };
  const listed = async (page: Page) => {
    const shown = () => {
      const within = (root, name: string) => root?.querySelector(`casement-${name}`)?.shadowRoot;
      const launcher = ["chat", "chat-app", "pane", "launcher"].reduce(within, document);
      return launcher?.querySelector("li") && performance.now();
    };
    return (await page.waitForFunction(shown)).jsonValue();
  };
  await compare("Navigation to the launcher", both(listed));
  await compare("Click to painted View", both(launch));
});

async function launch(page: Page) {
  await button(page, "Sample").waitFor();
  await glance();
  return fromClick(page, "painted", () => button(page, "Sample").click());
}

test("large template and result", async ({ browser, serveCanned }) => {
  const rows = Array.from({ length: 50_000 }, (_, id) => ({ id, text: SENTENCE, quoted: '"' }));
  const script = Array.from({ length: 100_000 }, (_, n) => `function f${n}(a) { return a + ${n}; }`).join("\n");
  const specs = {
    small: app(),
    "4 MB template": app({ body: `<script>${script}</script>` }),
    "5 MB result": app({ tool: replying("Rows", { structuredContent: { rows } }) }),
  };
  const measures = {};
  for (const [name, spec] of Object.entries(specs)) {
    const host = await serveCanned(spec);
    measures[name] = () =>
      inFreshPage(browser, async (page) => {
        await host.open(page);
        return launch(page);
      });
  }
  await compare("Click to painted View", measures);
});
