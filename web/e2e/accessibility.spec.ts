// Every page and state, reached by keyboard alone, against axe's rules in both themes and against the page's own CSP.
import { spawnSync } from "node:child_process";
import axe from "axe-core";
import { app, button, prompt, READ_ONLY } from "./chat/helpers.js";
import { auditRows, PINNED, release, SECOND_PERSON } from "./console/helpers.js";
import { sampleRepository } from "./demo-repository.js";
import { test as base, binary, call, composer, expect, say, view } from "./harness/index.js";

const PHONE = { width: 360, height: 740 };

const test = base.extend({
  /** Waits for `shown`, and checks the document that it is in. */
  check: async ({ page }, use) => {
    const blocked = [];
    page.on("console", (message) => /Content Security Policy/.test(message.text()) && blocked.push(message.text()));
    await use(async (shown) => {
      await expect(shown).toBeVisible();
      const frame = await (await shown.elementHandle()).ownerFrame();
      if (!(await frame.evaluate(() => "axe" in window))) await frame.evaluate(axe.source);
      for (const [colorScheme, options] of [
        ["dark", { runOnly: ["color-contrast", "link-in-text-block"] }],
        ["light", { rules: { "target-size": { enabled: true } } }],
      ]) {
        await page.emulateMedia({ colorScheme });
        const problems = await frame.evaluate(findProblems, [colorScheme, options]);
        expect.soft(problems, `${shown} in ${colorScheme}`).toEqual([]);
      }
    });
    expect(blocked.filter((text) => !text.includes("blocked.test"))).toEqual([]);
  },

  /** Presses Tab until `control` has the focus, and then a key. */
  press: async ({ page }, use) => {
    await use(async (control, key = "Enter") => {
      await expect(control).toBeEnabled();
      const element = await control.elementHandle();
      for (let tabs = 0; !(await element.evaluate((it) => it.matches(":focus"))); tabs++) {
        expect(tabs, `Tab never reaches ${control}`).toBeLessThan(100);
        await page.keyboard.press("Tab");
      }
      await page.keyboard.press(key);
    });
  },
});

/** Runs in the page. */
async function findProblems([theme, options]) {
  const root = document.documentElement;
  // A View hears of the theme by message.
  while ((root.dataset.theme ?? theme) !== theme) await new Promise(requestAnimationFrame);
  const { violations } = await window.axe.run({
    ...options,
    iframes: false,
    preload: false,
    resultTypes: ["violations"],
  });
  const problems = violations.flatMap(({ id, nodes }) =>
    nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
  );
  return root.scrollWidth > innerWidth ? [...problems, "The page is wider than its window."] : problems;
}

const everyField = {
  type: "object",
  required: ["name"],
  properties: {
    name: { type: "string", title: "Name", description: "As on the label" },
    count: { type: "integer" },
    express: { type: "boolean" },
    size: { type: "string", enum: ["s", "l"] },
    colours: { type: "array", items: { type: "string", enum: ["red", "green"] } },
  },
};

test("signing in, the launcher, settings and connecting", async ({ page, serve, plugin, check, press }) => {
  const shop = plugin(app({ title: "Order", tool: { inputSchema: everyField } }));
  const keyed = `[plugins.crm]\nurl = "http://127.0.0.1:9/mcp"\nheaders = { X-Key = "{{user.api_key}}" }\n`;
  const broken = `[plugins.broken]\ncommand = ["sh", "-c", "echo no database >&2; exit 3"]\n`;
  const host = await serve({ toml: shop.toml("shop") + keyed + broken });
  await page.goto(host.url);
  await check(button(page, "Sign in"));
  await press(page.getByLabel("Token or sign-in link"), "Home");
  await page.keyboard.insertText(host.token("admin"));
  await page.keyboard.press("Enter");
  await expect(page.getByText("broken is not available")).toBeVisible();
  await check(button(page, "Order"));
  for (const name of ["Order", "Open an app", "Settings"]) {
    await press(button(page, name));
    await check(page.getByRole("dialog"));
    await page.keyboard.press("Escape");
    await expect(button(page, name)).toBeFocused();
  }
  await page.goto(`${host.url}/#token=${host.token()}`);
  await check(button(page, "Switch account"));
  await press(button(page, "Stay signed in"));
  await page.goto(`${host.url}/connect`);
  await check(page.getByText("No connection was begun"));
});

test("a turn with its approvals, questions and Views", async ({ page, serve, model, plugin, check, press }) => {
  const asking = (name, elicit) => ({ name, ...READ_ONLY, reply: { elicit } });
  const sample = app({
    body: "<button id=link>Link</button>",
    script: `link.onclick = () => ask("ui/open-link", { url: "https://example.com/" });
      fetch("https://blocked.test/").catch(() => {});`,
    tools: [
      asking("form", { message: "Who is it for?", requestedSchema: everyField }),
      asking("visit", { mode: "url", elicitationId: "1", message: "Pay here.", url: "https://example.com/" }),
      { name: "unlabelled" },
      { name: "lost", _meta: { ui: { resourceUri: "ui://sample/none" } } },
    ],
  });
  const host = await serve({ model, toml: plugin(sample).toml("sample") });
  const text = "# Hi\n\n`a` [b](https://example.com)\n\n- [x] done\n\n| a | b |\n|-|-|\n| 1 | 2 |\n\n```\ncode\n```";
  await model.script(
    [{ reasoning: "Hm." }, { text }, call("sample__form")],
    ...["visit", "unlabelled", "lost", "show"].map((name) => [call(`sample__${name}`)]),
    "That is all.",
  );
  await host.open(page);
  await say(page, "go");
  for (const [shown, answer] of [
    ["Submit", "Decline"],
    ["Open example.com", "Decline"],
    ["Always allow", "Approve"],
  ]) {
    await expect(button(page, shown)).toBeEnabled();
    await check(prompt(page));
    await press(button(page, answer));
    await expect(button(page, shown)).toBeHidden();
  }

  await expect(page.getByText("That is all.")).toBeVisible();
  const shown = page.locator("casement-view").last();
  await press(button(page, /^unlabelled/));
  await press(view(page).getByRole("button"));
  await expect(button(page, "Open link")).toBeEnabled();
  await check(prompt(page));
  await press(button(page, "Cancel"));
  await press(button(shown, "1 problem"));
  await check(page.getByText("To allow it"));
  for (const name of ["Messages", "Model", "Access"]) {
    await press(button(shown, name));
    await check(shown.getByRole("list", { name }));
  }
  await press(button(shown, "Expand"));
  await check(button(shown, "Exit full screen"));
  await press(button(shown, "Exit full screen"));

  await page.setViewportSize(PHONE);
  await check(composer(page));
  await press(button(page, "Show or hide conversations"));
  await press(button(page, "Delete"));
  await check(page.getByText("Delete this conversation?"));
});

test("the bundled apps", async ({ page, serve, folder, check, press }) => {
  const { folder: repository } = sampleRepository(folder());
  const command = [binary("casement"), "demo", "change-risk", "--data-dir", folder(), "--repository", repository];
  const host = await serve({ args: ["--demo"], toml: `[plugins.risk]\ncommand = ${JSON.stringify(command)}` });
  await host.run("todo", "add_todo", { title: "Milk" });
  await host.open(page, `/c/${(await host.run("todo", "show_todos")).ConversationId}`);
  await press(view(page).getByRole("checkbox", { name: "Milk" }), "Space");
  await check(view(page).getByText("1 of 1 done"));

  await host.open(page, `/c/${(await host.run("risk", "show_change_risk", { changeId: "HEAD" })).ConversationId}`);
  await press(button(view(page), "Hold"));
  await check(view(page).getByText("On hold"));
  for (const [tab, next] of [
    ["Factors", /^Lines in all/],
    ["Files", /^A hold can be released/],
  ]) {
    await press(view(page).getByRole("radio", { name: tab }), "ArrowRight");
    await check(view(page).getByText(next));
  }
});

test("the console", async ({ page, serve, plugin, check, press }) => {
  const server = plugin(release("One".repeat(10_000), { ui: { permissions: { camera: {} } } }));
  const host = await serve({ toml: server.toml("sample") + PINNED + SECOND_PERSON });
  await host.run("sample", "show");
  host.run("sample", "erase", { id: "7".repeat(3000) }).catch(() => {});
  const goTo = (name) => press(page.getByRole("navigation").getByRole("link", { name }));
  await host.open(page, "/console");
  await check(page.getByText("The console is for admins"));
  await host.open(page, "/console", "admin");
  await check(page.getByRole("table"));

  await page.setViewportSize(PHONE);
  await check(page.getByRole("table"));
  await goTo("Templates");
  await check(page.getByText("Held for review"));
  await press(page.getByRole("link", { name: "Held for review" }));
  await check(button(page, /^Show the rest/));
  await press(button(page, /^Show the rest/));
  await expect(page.getByRole("insertion")).toContainText("</script>");
  await press(button(page, "Revoke"));
  await check(page.getByRole("dialog"));
  await page.keyboard.press("Escape");
  await goTo("Approvals");
  await expect(button(page, "Approve")).toBeEnabled();
  await check(page.getByRole("article"));
  await goTo("Audit log");
  await press(page.getByText("More filters"));
  await check(auditRows(page).first());
  await press(auditRows(page).filter({ hasText: "asked a second person" }).getByRole("button"));
  await check(page.getByRole("dialog").getByText(/\(3009 bytes, sha256 \w{64}\)/));
});

test("the gate's report", async ({ page, folder, plugin, check }) => {
  const report = `${folder()}/report.html`;
  const faulty = plugin({ tools: [{ name: "lost", _meta: { ui: { resourceUri: "ui://sample/none" } } }] });
  expect(spawnSync(binary("casement"), ["check", "--html", report, "--", ...faulty.command]).status).toBe(1);
  await page.setViewportSize(PHONE);
  await page.goto(`file://${report}`);
  await check(page.getByRole("heading", { name: "Findings" }));
});
