import { backend } from "../api/helpers.js";
import { call, composer, expect, say, test, view } from "../harness/index.js";
import { button, log } from "./helpers.js";

test("a link signs in and leaves the address; the token is remembered until signing out", async ({ page, serve }) => {
  const host = await serve();
  const signedOut = page.getByRole("heading", { name: "You are signed out" });
  await page.goto(host.url);
  await expect(signedOut).toBeVisible();
  await page.goto(`${host.url}/#token=wrong`);
  await expect(page).toHaveURL(`${host.url}/`);
  await expect(signedOut).toBeVisible();

  await page.getByLabel("Token or sign-in link").fill(` ${host.url}/#token=${host.token()} `);
  await button(page, "Sign in").click();
  await expect(composer(page)).toBeVisible();
  await page.reload();
  await button(page, "Settings").click();
  await expect(page.getByRole("dialog")).toContainText(/Signed in as\s*ada/);
  await button(page, "Sign out").click();
  await expect(signedOut).toBeVisible();
  expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain(host.token());
  await expect.poll(() => host.api("DescribeSession").catch(String)).toContain("AuthFailure");

  await host.open(page, "/", "grace");
  await expect(composer(page)).toBeVisible();
  await expect(page.getByRole("dialog")).toHaveCount(0);
});

test("a link takes the place of another user's session only if the person agrees", async ({ page, serve }) => {
  const host = await serve({ toml: '[[credentials]]\nsecret_id = "acme"\nsecret_key = "acme-secret"' });
  const stored = () => page.evaluate(() => JSON.parse(localStorage.casement).token);
  const question = page.getByRole("dialog");
  await host.open(page);

  const renewed = host.cli("token", "--user", "ada", "--admin");
  await page.goto(`${host.url}/#token=${renewed}`);
  await expect.poll(stored).toBe(renewed);

  const namesake = (await backend(host)("CreateUserToken", { UserId: "ada" })).Token;
  for (const [link, words] of [
    [`/#token=${host.token("eve")}`, "signed in as ada, and this link signs in as eve"],
    [`/console#token=${namesake}`, "signs in as ada (acme)"],
    ["/#token=wrong", "does not work"],
  ]) {
    await page.goto(host.url + link);
    await expect(question).toContainText(words);
    await page.keyboard.press("Enter");
    await expect(question).toHaveCount(0);
    expect(await stored()).toBe(renewed);
  }

  await page.goto(`${host.url}/#token=${host.token("eve")}`);
  await button(page, "Switch account").click();
  await expect.poll(stored).toBe(host.token("eve"));

  await host.api("SignOut", {}, host.token("eve"));
  await page.goto(`${host.url}/#token=${renewed}`);
  await expect.poll(stored).toBe(renewed);
});

test("theme and language follow the system, and then the person's choice", async ({ page, serve }) => {
  const host = await serve();
  const chat = page.locator("casement-chat");
  await page.emulateMedia({ colorScheme: "dark" });
  await host.open(page);
  await expect(chat).toHaveCSS("background-color", "rgb(27, 28, 31)");
  await button(page, "Settings").click();
  await page.getByLabel("Theme").selectOption("Light");
  await page.getByLabel("Language").selectOption("简体中文");
  await page.reload();
  await expect(chat).toHaveCSS("background-color", "rgb(255, 255, 255)");
  await expect(button(page, "新对话")).toBeVisible();
  await expect(page.locator("html")).toHaveAttribute("lang", "zh-CN");
});

test("on a phone nothing overflows, and the conversations are in a drawer", async ({ page, serve, model }) => {
  const host = await serve({ args: ["--demo"], model });
  await model.script([call("todo__show_todos")], `${"long".repeat(60)}\n\n\`\`\`\n${"wide ".repeat(60)}\n\`\`\``);
  await page.setViewportSize({ width: 390, height: 760 });
  await host.open(page);
  await say(page, "wide".repeat(40));
  await expect(view(page).getByRole("button", { name: "Add" })).toBeVisible();
  await expect(log(page).getByText("longlong")).toBeVisible();
  expect(await log(page).evaluate((list) => list.scrollWidth - list.clientWidth)).toBe(0);
  await expect(button(page, "Send")).toBeInViewport({ ratio: 1 });

  await expect(page.getByRole("navigation")).toBeHidden();
  await button(page, "Show or hide conversations").click();
  await expect(page.getByRole("link", { name: "widewide" })).toBeVisible();
  await page.keyboard.press("Escape");
  await expect(button(page, "Show or hide conversations")).toBeFocused();
  await expect(page.getByRole("navigation")).toBeHidden();
});
