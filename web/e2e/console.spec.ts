import { button, READ_ONLY } from "./chat/helpers.js";
import { auditRows, exported, goTo, jsonLines, release, SECOND_PERSON } from "./console/helpers.js";
import { expect, test } from "./harness/index.js";

test("only admins get in, and everyone else is told why", async ({ page, serve }) => {
  const host = await serve();
  const title = page.getByRole("heading", { level: 1 });
  await page.goto(`${host.url}/console`);
  await expect(title).toHaveText("You are signed out");
  async function signIn(token: string) {
    await page.getByLabel("Token or sign-in link").fill(token);
    await page.keyboard.press("Enter");
  }
  await signIn(host.token("ada"));
  await expect(title).toHaveText("The console is for admins");
  await expect(page.getByText("signed in as ada")).toBeVisible();
  await expect(page.getByRole("navigation")).toHaveCount(0);
  await signIn("not a token");
  await expect(title).toHaveText("You are signed out");
  await signIn(host.token("admin"));
  await expect(page.getByText("No plugins are configured.")).toBeVisible();

  await button(page, "Settings").click();
  await page.getByLabel("Language").selectOption("zh-CN");
  await expect(page).toHaveTitle("插件 · Casement");
  await button(page, "退出登录").click();
  await expect(title).toHaveText("你尚未登录");
});

test("plugins show their health and what each caller may do, and the page outlasts a restart", async ({
  page,
  serve,
  plugin,
}) => {
  const spec = release("One");
  const appOnly = { name: "poll", _meta: { ui: { visibility: ["app"] } } };
  const server = plugin({ ...spec, tools: [...spec.tools, appOnly, { name: "notify" }, { name: "drop" }] });
  const rules = ["drop", "misspelt"].map((name) => `[plugins.sample.tools.${name}]\napproval = "deny"\n`).join("");
  const broken = `[plugins.broken]\ncommand = ["sh", "-c", "echo no database >&2; exit 3"]`;
  const host = await serve({ toml: server.toml("sample") + SECOND_PERSON + rules + broken });
  await host.open(page, "/console", "admin");
  const sample = page.getByRole("region", { name: "sample" });
  await expect(sample.locator("tbody tr")).toHaveText([
    /show\s*Opens a View\s*Runs\s*Runs/,
    /erase\s*Second person\s*Second person/,
    /poll\s*Runs\s*Hidden/,
    /notify\s*Runs\s*Asks first/,
    /drop\s*Denied\s*Denied/,
  ]);
  await expect(sample).toContainText('a rule for "misspelt"');
  await expect(page.getByRole("region", { name: "broken" })).toContainText(/Failed.*no database/s);

  await host.process.stop();
  await goTo(page, "Templates");
  await expect(page.getByRole("alert")).toContainText("Casement did not answer");
  await host.start();
  await button(page, "Try again").click();
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test.describe("far from UTC", () => {
  test.use({ timezoneId: "Asia/Kathmandu" });

  test("the audit log is searched, paged, charted and exported", async ({ page, serve, plugin }) => {
    const server = plugin({ tools: [{ name: "find", ...READ_ONLY }, { name: "drop" }] });
    const host = await serve({ toml: `${server.toml("sample")}[plugins.sample.tools.drop]\napproval = "deny"` });
    for (let n = 1; n <= 52; n++) await host.run("sample", "find", { n });
    await host.run("sample", "drop", { title: "写周报", password: "hunter2" }).catch(() => {});
    await host.open(page, "/console?page=audit", "admin");
    await expect(page.getByRole("figure")).toContainText([/Calls\s*52/, /Refusals\s*1/, /Mean latency\s*[\d.]+ m?s/]);
    await expect(auditRows(page)).toHaveCount(50);
    await button(page, "Older").click();
    await expect(auditRows(page)).toContainText(['{"n":3}', '{"n":2}', '{"n":1}']);
    await expect(button(page, "Older")).toBeDisabled();
    await button(page, "Newer").click();
    await expect(auditRows(page)).toHaveCount(50);
    expect(jsonLines(await exported(page, "JSON Lines"))).toHaveLength(53);

    await page.getByLabel("Tool", { exact: true }).fill(" drop ");
    await page.keyboard.press("Enter");
    await expect(auditRows(page)).toHaveText([/ada.*sample \/ drop.*Refused/s]);
    await expect(page.getByLabel("Tool", { exact: true })).toBeFocused();
    await page.reload();
    await auditRows(page).getByRole("button").press("Enter");
    await expect(page.getByRole("dialog")).toContainText(/denied by the operator's policy.*写周报.*\[redacted\]/s);
    await page.keyboard.press("Escape");
    await expect(auditRows(page).getByRole("button")).toBeFocused();
    expect((await exported(page, "JSON Lines")).trim()).toBe(host.cli("audit", "--json", "--tool", "drop"));
    expect((await exported(page, "CSV")).trim()).toBe(host.cli("audit", "--csv", "--tool", "drop"));

    await page.getByLabel("Decision").selectOption("allowed");
    await expect(page.getByText("No row matches")).toBeVisible();
    await page.goBack();
    await expect(page.getByLabel("Decision")).toHaveValue("");
    await host.run("sample", "drop").catch(() => {});
    await button(page, "Search").click();
    await expect(auditRows(page)).toHaveCount(2);
    await expect(page.getByRole("figure").nth(1)).toContainText(/Refusals\s*2/);

    const calls = page.getByRole("slider", { name: "Calls" });
    await calls.press("Home");
    await expect(calls).toHaveAttribute("aria-valuetext", /^0 .*:[03]0 – /);
    await calls.press("Enter");
    await expect(page.getByText("No row matches")).toBeVisible();
    await page.getByLabel("Before").fill("2999-01-01T05:45");
    await button(page, "Search").click();
    await expect(auditRows(page)).toHaveCount(2);
    expect(new URL(page.url()).searchParams.get("Until")).toBe("2999-01-01T00:00:00.000Z");
    await page.getByLabel("User", { exact: true }).fill("typed and left");
    await page.getByRole("link", { name: "Clear filters" }).click();
    await expect(auditRows(page)).toHaveCount(50);
    for (const name of ["Tool", "User"]) await expect(page.getByLabel(name, { exact: true })).toHaveValue("");
  });
});
