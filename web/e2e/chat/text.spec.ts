import { call, composer, expect, say, test, view } from "../harness/index.js";
import { app, button, log, prompt, replying } from "./helpers.js";

test("Chinese, accents and emoji arrive whole on every path", async ({ page, serve, model }) => {
  const text = "买牛奶 crème brûlée 👩‍👩‍👧 𠮷";
  const host = await serve({ args: ["--demo"], model });
  const pieces = (whole: string, key: string) => [...whole].map((piece) => ({ [key]: piece }));
  await model.script(
    [{ call: { name: "todo__add_todo" } }, ...pieces(JSON.stringify({ title: text }), "arguments")],
    [call("todo__show_todos")],
    pieces(text, "text"),
  );
  await host.open(page);
  await say(page, text);
  for (let visit = 0; visit < 2; visit++) {
    await expect(log(page).getByText(text, { exact: true })).toHaveCount(2);
    await expect(view(page).getByRole("checkbox", { name: text })).toBeVisible();
    await expect(page.getByRole("link", { name: text })).toBeVisible();
    await page.reload();
  }
  const { messages } = (await model.requests()).at(-1);
  expect(messages[0].text).toBe(text);
  expect(messages[2].text).toContain(text);
});

test("Enter that confirms an input method's word does not send, nor does Shift+Enter", async ({
  page,
  context,
  serve,
  model,
}) => {
  const host = await serve({ model });
  await model.script("好的");
  await host.open(page);
  await expect(composer(page)).toBeFocused();
  const devtools = await context.newCDPSession(page);
  await devtools.send("Input.imeSetComposition", { text: "nihao", selectionStart: 5, selectionEnd: 5 });
  await devtools.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 229 });
  await devtools.send("Input.insertText", { text: "你好" });
  await page.keyboard.press("Shift+Enter");
  await page.keyboard.type("again");
  await page.keyboard.press("Enter");
  await expect(log(page).getByText("好的")).toBeVisible();
  expect((await model.requests()).map(({ messages }) => messages[0].text)).toEqual(["你好\nagain"]);
});

test("markup stays text wherever it comes from, and no image is fetched", async ({
  page,
  serve,
  model,
  plugin,
  site,
}) => {
  const listener = await site();
  const markup = `<img src="${listener.url}/tag"><b id="made">bold</b><script>document.title="ran"</script>`;
  const tools = [{ name: "act", title: markup, description: markup, ...replying(markup, { isError: true }) }];
  const server = plugin(app({ title: markup, tool: { description: markup }, tools }));
  const host = await serve({ model, toml: server.toml("sample") });
  const reply = `${markup}\n\n![chart](${listener.url}/image) [run](javascript:alert(1)) [docs](${listener.url}/docs)`;
  await model.script([{ reasoning: markup }, call("sample__act", { markup })], reply);
  await host.open(page);
  await expect(button(page, markup)).toBeVisible();
  await say(page, markup);
  await expect(prompt(page)).toContainText(markup);
  await button(page, "Approve").click();
  await expect(log(page).getByRole("link")).toHaveText(["[Image: chart]", "docs"]);
  await button(page, "Reasoning").click();
  // The question, the reasoning, the tool's title and result, and the reply.
  await expect(log(page).getByText(markup, { exact: true })).toHaveCount(5);
  await expect(page.locator("img, #made")).toHaveCount(0);
  expect(listener.requests).toEqual([]);

  const opened = page.context().waitForEvent("page");
  await page.getByRole("link", { name: "[Image: chart]" }).click();
  expect(await (await opened).evaluate(() => [window.opener, document.referrer])).toEqual([null, ""]);
  expect(listener.requests).toContain("/image");
});

test("Markdown is formatted", async ({ page, serve, model }) => {
  const host = await serve({ model });
  await model.script(
    "# Plan\n\n3. *a* &amp; `b &amp; <c>`\n4. [x] ~~d~~\n\n| k | v |\n|---|--:|\n| 1<br>2 | [e][ref] |\n\n```js\nif (a < b) {}\n```\n\n[ref]: https://example.com/",
  );
  await host.open(page);
  await say(page, "plan");
  await expect(log(page).locator(".markdown.success")).toMatchAriaSnapshot(`
    - heading "Plan" [level=2]
    - list:
      - listitem:
        - emphasis: a
        - text: "&"
        - code: b &amp; <c>
      - listitem:
        - text: ☑
        - deletion: d
    - table:
      - rowgroup:
        - row "k v"
      - rowgroup:
        - row "1 2 e":
          - cell "1 2"
          - cell "e":
            - link "e":
              - /url: https://example.com/
    - text: js
    - button "Copy"
    - text: "if (a < b) {}"`);
});

test("an image inside a link leads to the link", async ({ page, serve, model }) => {
  const host = await serve({ model });
  await model.script("[![build](https://example.com/badge)](https://example.com/ci)");
  await host.open(page);
  await say(page, "badge");
  await expect(log(page).locator(".markdown.success a")).toHaveAttribute("href", "https://example.com/ci");
});
