import fs from "node:fs";
import { ask, audited, expect, inView, running, test } from "./view/fixture.js";
import { raw } from "./view/html.js";

const press = (page, name: string) => page.getByRole("alertdialog").getByRole("button", { name, exact: true }).click();

test("a link opens only once its destination is agreed to, with no opener or referrer", async ({
  page,
  show,
  site,
}) => {
  const destination = await site();
  destination.files["/a"] = "Arrived";
  const url = `${destination.url}/a`;
  const { host, events } = await show({ html: raw(undefined, `<a href="${url}?plain">Plain link</a>`) });
  await running(page);
  for (const url of ["javascript:alert(1)", "data:text/html,x", "file:///a", "/relative", " blob:http://a.test/b"]) {
    expect(await ask(page, "ui/open-link", { url })).toEqual({ result: { isError: true } });
  }
  expect(await events("link")).toEqual([]);

  const refused = ask(page, "ui/open-link", { url: url.replace("//", "//bank.test@") });
  await expect(page.getByRole("alertdialog")).toContainText(url);
  expect(await ask(page, "ui/open-link", { url: `${url}?swapped` })).toEqual({ result: { isError: true } });
  await press(page, "Cancel");
  expect(await refused).toEqual({ result: { isError: true } });
  expect(destination.requests).toEqual([]);

  const agreed = ask(page, "ui/open-link", { url });
  const [tab] = await Promise.all([page.context().waitForEvent("page"), press(page, "Open link")]);
  await expect(tab.getByText("Arrived")).toBeVisible();
  expect(await tab.evaluate(() => [opener, document.referrer])).toEqual([null, ""]);
  expect(await agreed).toEqual({ result: {} });
  await expect.poll(() => audited(host)).toContain(url);
  await tab.close();

  await page.evaluate(() => addEventListener("casement-link", (event) => event.preventDefault()));
  await inView(page, () => document.querySelector("a").click());
  await expect.poll(async () => (await events("link")).at(-1).url).toBe(`${url}?plain`);
  expect(await ask(page, "ui/open-link", { url })).toEqual({ result: {} });
  await expect(page.getByRole("alertdialog")).toBeHidden();
});

test("a download is confirmed and saved under a clean name", async ({ page, show, site }) => {
  const elsewhere = await site();
  const { host } = await show({ resources: [{ uri: "notes://all/notes.txt", mimeType: "text/plain", text: "笔记" }] });
  await running(page);
  const cases = [
    [{ type: "resource", resource: { uri: "file:///..%2F..%2Fa\u202eb.csv", blob: btoa("1,2") } }, "ab.csv", "1,2"],
    [{ type: "resource_link", name: "notes", uri: "notes://all/notes.txt" }, "notes.txt", "笔记"],
  ];
  for (const [item, name, text] of cases) {
    const answer = ask(page, "ui/download-file", { contents: [item] });
    await expect(page.getByRole("alertdialog")).toContainText(name);
    const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Download")]);
    expect(download.suggestedFilename()).toBe(name);
    expect(fs.readFileSync(await download.path(), "utf8")).toBe(text);
    expect(await answer).toEqual({ result: {} });
  }
  await expect.poll(() => audited(host)).toContain("ab.csv");

  const linked = ask(page, "ui/download-file", {
    contents: [{ type: "resource_link", name: "x", uri: elsewhere.url }],
  });
  await press(page, "Cancel");
  expect(await linked).toEqual({ result: { isError: true } });
  expect(elsewhere.requests).toEqual([]);
  expect((await ask(page, "ui/download-file", { contents: [{ type: "text" }] })).error.code).toBe(-32602);
});

test("a message says whether the person acted in that View", async ({ page, stage }) => {
  const script = `
    const send = async (text) => log(await ask("ui/message", { role: "user", content: { type: "text", text } }));
    document.body.onclick = (event) => event.shiftKey || send("Clicked").then(() => send("Once more"));
    handlers["host-context-changed"] = ({ theme }) => theme && send("Unasked");
    connect().then(() => log("connected"))`;
  const { host, embed, tag, events, logs } = await stage({ html: raw(script, "<p style='height:100px'>A View</p>") });
  const [{ ThreadId }, sibling] = [await host.run("app", "show"), await host.run("app", "show")];
  await embed(`<button>Outside</button>${tag(sibling.ThreadId, 'theme="light"')}${tag(ThreadId)}`);
  await expect.poll(logs).toEqual(["connected", "connected"]);
  // Neither a click in the page nor one in another View of the same app counts.
  await page
    .locator("casement-view iframe")
    .first()
    .click({ modifiers: ["Shift"] });
  await page.getByRole("button", { name: "Outside" }).click();
  await page.emulateMedia({ colorScheme: "dark" });
  // Nobody took the message, and the View is told so.
  await expect.poll(logs).toContainEqual({ result: { isError: true } });

  await page.evaluate(() => addEventListener("casement-message", (event) => event.preventDefault()));
  await page.locator("casement-view iframe").last().click();
  await expect
    .poll(() => events("message"))
    .toMatchObject([
      { text: "Unasked", gesture: false },
      { text: "Clicked", gesture: true },
      { text: "Once more", gesture: false },
    ]);
  expect(await logs()).toContainEqual({ result: {} });
});

test("standing alone, a View shows the approval of its own call, above full screen too", async ({ page, show }) => {
  const { app, events } = await show({ tools: [{ name: "erase", annotations: { destructiveHint: true } }] });
  await running(page);
  const denied = ask(page, "tools/call", { name: "erase" });
  await press(page, "Deny");
  expect((await denied).error.code).toBe(-32000);
  await page.getByRole("button", { name: "Expand" }).click();
  const approved = ask(page, "tools/call", { name: "erase", arguments: { id: 1 } });
  await press(page, "Approve");
  expect((await approved).result.structuredContent).toEqual({ id: 1 });
  expect(app.received().map(({ name }) => name)).toEqual(["show", "erase"]);
  expect(await events("approval")).toHaveLength(2);
  expect(await page.evaluate(() => window.violations)).toEqual([]);
});
