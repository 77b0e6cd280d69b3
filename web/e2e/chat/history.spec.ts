import { composer, expect, say, test, view } from "../harness/index.js";
import { app, button, log, READ_ONLY } from "./helpers.js";

const titled = async (host, Title: string, ConversationId: string) => {
  await host.api("ModifyConversation", { ConversationId, Title });
  return ConversationId;
};
const link = (page, name: string) => page.getByRole("link", { name, exact: true });

test("Views return from storage with their own template, and no tool runs again", async ({ page, serve, plugin }) => {
  const server = plugin(app({ body: "<p>First release</p>" }));
  const host = await serve({ toml: server.toml("sample") });
  const a = await titled(host, "A", (await host.run("sample", "show", { n: 1 })).ConversationId);
  await host.run("sample", "show", { n: 2 }, a);
  server.set(app({ body: "<p>Second release</p>" }));
  await host.restart();
  await titled(host, "B", (await host.run("sample", "show", { n: 3 })).ConversationId);

  async function shows(release: string, ...numbers: number[]) {
    await expect(page.locator("casement-view")).toHaveCount(numbers.length);
    for (const [index, n] of numbers.entries()) {
      await expect(view(page, index).locator("body")).toHaveAttribute("data-result", new RegExp(`"n":${n}`));
      await expect(view(page, index).getByText(release)).toBeVisible();
    }
  }
  await host.open(page, `/c/${a}`);
  await shows("First release", 1, 2);
  await link(page, "B").click();
  await shows("Second release", 3);
  await page.goBack();
  await shows("First release", 1, 2);
  await expect(page).toHaveTitle("A · Casement");
  expect(server.received()).toHaveLength(3);
});

test("returning to ten tall Views neither scrolls the page nor takes the focus", async ({ page, serve, plugin }) => {
  const body = '<div style="height:560px"><input autofocus></div>';
  const script = `document.querySelector("input").focus();
    tell("notifications/message", { level: "info", data: "ran" });`;
  const host = await serve({ toml: plugin(app({ body, script })).toml("sample") });
  const id = await titled(host, "Tall", (await host.run("sample", "show")).ConversationId);
  for (let count = 1; count < 10; count++) await host.run("sample", "show", {}, id);
  // Looking into a frame counts as a gesture there, so the Views are watched from outside.
  await page.addInitScript(() => addEventListener("casement-log", (event) => (event.composedPath()[0].title = "ran")));
  const last = page.locator("casement-view").nth(9);
  const bothRan = async () => {
    for (const index of [8, 9]) await expect(page.locator("casement-view").nth(index)).toHaveAttribute("title", "ran");
  };
  await host.open(page, `/c/${id}`);
  await bothRan();
  await expect
    .poll(() => log(page).evaluate((list) => list.scrollHeight - list.scrollTop - list.clientHeight))
    .toBeLessThan(2);
  const before = await last.boundingBox();
  expect(before.height).toBeGreaterThan(560);

  await button(page, "New chat").click();
  await expect(page.locator("casement-view")).toHaveCount(0);
  await link(page, "Tall").click();
  await composer(page).click();
  await expect(last).toBeInViewport();
  expect((await last.boundingBox()).y).toBeCloseTo(before.y, -1);
  await bothRan();
  expect((await last.boundingBox()).y).toBeCloseTo(before.y, -1);
  await page.keyboard.type("still here");
  await expect(composer(page)).toHaveValue("still here");
});

test("older history pages in above without moving what is being read", async ({ page, serve, plugin }) => {
  const host = await serve({ toml: plugin({ tools: [{ name: "echo", ...READ_ONLY }] }).toml("sample") });
  const { ConversationId } = await host.api("CreateConversation");
  for (let n = 0; n < 70; n++) await host.run("sample", "echo", { n }, ConversationId);
  const result = (n: number) => page.getByText(`{"n":${n}}`);
  await host.open(page, `/c/${ConversationId}`);
  await expect(result(69)).toBeInViewport();
  await expect(page.locator("casement-step")).toHaveCount(10);

  const top = await result(60).evaluate((element) => {
    const step = element.getRootNode().host;
    step.closest('[role="log"]').scrollTop = 0;
    return element.getBoundingClientRect().top;
  });
  await expect(page.locator("casement-step")).toHaveCount(50);
  expect(Math.abs((await result(60).boundingBox()).y - top)).toBeLessThan(1);

  await log(page).evaluate((list) => list.scrollTo(0, 0));
  await expect(page.locator("casement-step")).toHaveCount(70);
  await button(page, "Go to the latest message").click();
  await expect(result(69)).toBeInViewport();
});

test("a streaming reply is followed until the person scrolls up", async ({ page, serve, model }) => {
  const lines = (name: string) => ({ text: Array.from({ length: 60 }, (_, n) => `${name} ${n}.\n\n`).join("") });
  const host = await serve({ model });
  await model.script([lines("Early"), { gate: "g" }, lines("Late")]);
  await host.open(page);
  await say(page, "talk");
  await expect(page.getByText("Early 59.")).toBeInViewport();
  await page.getByText("Early 10.").scrollIntoViewIfNeeded();
  await expect(button(page, "Go to the latest message")).toBeVisible();
  await model.release("g");
  await expect(page.getByText("Late 59.")).toBeAttached();
  await expect(page.getByText("Early 10.")).toBeInViewport();
});

test("conversations are searched, renamed and deleted, and another tab keeps up", async ({ page, context, serve }) => {
  const host = await serve();
  const create = async (title) => titled(host, title, (await host.api("CreateConversation")).ConversationId);
  const trip = await create("Trip to 成都");
  await create("Budget");
  const other = await context.newPage();
  await host.open(other, `/c/${trip}`);
  await host.open(page);

  await page.getByRole("searchbox").fill("成都");
  await expect(page.getByRole("link")).toHaveText(["Trip to 成都"]);
  await link(page, "Trip to 成都").hover();
  await button(page, "Rename").click();
  await page.keyboard.type("成都 in May");
  await page.keyboard.press("Enter");
  await expect(other.getByRole("heading", { level: 1 })).toHaveText("成都 in May");

  await link(page, "成都 in May").hover();
  await button(page, "Delete").click();
  await page.getByRole("group", { name: "Delete this conversation?" }).getByRole("button", { name: "Delete" }).click();
  await expect(page.getByText("Nothing matches.")).toBeVisible();
  await expect(other).toHaveURL(`${host.url}/`);
  await expect(other.getByRole("link")).toHaveText(["Budget"]);

  await other.goto(`${host.url}/c/${trip}`);
  await expect(other.getByRole("alert")).toHaveText("This conversation does not exist, or was deleted.");
});
