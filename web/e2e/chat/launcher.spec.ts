import { expect, test, view } from "../harness/index.js";
import { app, button, DESTRUCTIVE, prompt } from "./helpers.js";

const inputSchema = {
  type: "object",
  required: ["city", "guests", "room"],
  properties: {
    city: { type: "string", title: "City", minLength: 3 },
    guests: { type: "integer", minimum: 1, default: 2 },
    board: { enum: ["none", "half", "full"] },
    pets: { type: "boolean" },
    wishes: { type: "array", items: { type: "string" } },
    note: { anyOf: [{ type: "string" }, { type: "null" }], default: null },
    room: { $ref: "#/$defs/room" },
    extra: { type: "object" },
  },
  $defs: { room: { type: "object", required: ["floor"], properties: { floor: { type: "number" } } } },
};

test("an app that needs arguments gets a form, which keeps what was typed when it is refused", async ({
  page,
  serve,
  plugin,
}) => {
  const server = plugin(app({ title: "Book a room", tool: { inputSchema } }));
  const host = await serve({ toml: server.toml("hotel") });
  await host.open(page);
  await button(page, "Book a room").click();
  await expect(page.getByLabel("City")).toBeFocused();
  await page.getByLabel("City").fill("成都");
  await page.getByLabel("board").selectOption("half");
  await page.getByLabel("wishes").fill("quiet\r\n\r\n high up ");
  await page.getByLabel("floor").fill("2.5");
  await page.getByLabel("extra").fill("{oops");
  await button(page, "Open").click();
  await expect(page.getByLabel("extra")).toHaveJSProperty("validationMessage", "This is not valid JSON.");

  await page.getByLabel("extra").fill('{"late": true}');
  await button(page, "Open").click();
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText("city");
  expect(server.received()).toEqual([]);

  await page.getByLabel("City").fill("成都市");
  await page.getByLabel("City").press("Enter");
  await expect(view(page).locator("body")).toHaveAttribute("data-result", /成都市/);
  await expect(page.getByRole("dialog")).toHaveCount(0);
  expect(server.received().map((params) => params.arguments)).toEqual([
    {
      city: "成都市",
      guests: 2,
      board: "half",
      wishes: ["quiet", "high up"],
      room: { floor: 2.5 },
      extra: { late: true },
    },
  ]);
});

test("optional arguments take one click or a form, also inside a conversation", async ({ page, serve, plugin }) => {
  const server = plugin(
    app({
      tool: {
        inputSchema: {
          type: "object",
          properties: { zoom: { type: "number" }, unit: { type: "string", default: "km" } },
        },
      },
    }),
  );
  const host = await serve({ toml: server.toml("sample") });
  await host.open(page);
  await button(page, "Sample").dblclick();
  await expect(view(page).locator("body")).toHaveAttribute("data-result");

  await button(page, "Open an app").click();
  await button(page, "Set arguments").click();
  await page.getByLabel("zoom").fill("3");
  await button(page, "Open").click();
  await expect(view(page, 1).locator("body")).toHaveAttribute("data-result", /"zoom":3/);
  expect(server.received().map((params) => params.arguments)).toEqual([{ unit: "km" }, { zoom: 3, unit: "km" }]);
  expect((await host.api("DescribeConversationList")).TotalCount).toBe("1");
});

test("a form makes way for the approval that its app needs", async ({ page, serve, plugin }) => {
  const tool = {
    ...DESTRUCTIVE,
    inputSchema: { type: "object", required: ["id"], properties: { id: { type: "string" } } },
  };
  const host = await serve({ toml: plugin(app({ tool })).toml("sample") });
  await host.open(page);
  await button(page, "Sample").click();
  await page.getByRole("dialog").getByRole("textbox").fill("x1");
  await button(page, "Open").click();
  await expect(prompt(page)).toContainText("Asked by you");
  await expect(page.locator("casement-view")).toHaveCount(0);
  await button(page, "Approve").click();
  await expect(view(page).locator("body")).toHaveAttribute("data-result", /x1/);
});

test("a plugin that fails says why, with its last output, and a slow one appears when it is ready", async ({
  page,
  serve,
  plugin,
}) => {
  const broken = [process.execPath, "-e", 'console.error("DATABASE_URL is " + "not set"); process.exit(3)'];
  const slow = plugin({ ...app(), startDelayMs: 1500 });
  const host = await serve({ toml: `${slow.toml("slow")}[plugins.broken]\ncommand = ${JSON.stringify(broken)}` });
  await host.open(page, "/", "admin");
  await expect(button(page, "Sample")).toBeVisible();
  await expect(page.getByText("broken is not available")).toBeVisible();
  await button(page, "Details").click();
  await expect(page.getByRole("dialog").locator("pre")).toContainText("DATABASE_URL is not set");
  await expect(page.getByRole("dialog")).toContainText(/slow\s*Ready · 1 tool/);
});
