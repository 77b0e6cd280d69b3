import { call, expect, say, test, view } from "../harness/index.js";
import { addTodo, button, log } from "./helpers.js";

test("a question opens a View, which works without the model and outlives a reload and a restart", async ({
  page,
  serve,
  model,
}) => {
  const host = await serve({ args: ["--demo"], model });
  await model.script([{ text: "Let me look." }, call("todo__show_todos")], "Here is your **list**.");
  await host.open(page);
  await say(page, "what are my todos?");
  await expect(log(page).locator("strong", { hasText: "list" })).toBeVisible();
  await expect(page).toHaveURL(/\/c\/[\w-]{32,}$/);

  await addTodo(page, "Buy milk");
  const [first, second, ...others] = await model.requests();
  expect(others).toEqual([]);
  expect(first.tools).toContain("todo__show_todos");
  expect(first.messages).toMatchObject([{ role: "user", text: "what are my todos?" }]);
  expect(second.messages).toMatchObject([
    { role: "user" },
    { role: "assistant", text: "Let me look.", calls: [{ name: "todo__show_todos" }] },
    { role: "tool", call_id: second.messages[1].calls[0].id },
  ]);

  await page.reload();
  await expect(view(page).getByRole("checkbox", { name: "Buy milk" })).toBeVisible();
  await addTodo(page, "Water the plants");

  await host.restart();
  await addTodo(page, "Call the bank");
  await page.reload();
  for (const name of ["Buy milk", "Water the plants", "Call the bank"]) {
    await expect(view(page).getByRole("checkbox", { name })).toBeVisible();
  }

  await model.script("Start with the bank.");
  await say(page, "what first?");
  await expect(log(page).getByText("Start with the bank.")).toBeVisible();
  const sent = (await model.requests())[2].messages;
  expect(sent.slice(0, 3)).toEqual(second.messages);
  expect(sent[3]).toMatchObject({ role: "assistant", text: "Here is your **list**." });
  expect(JSON.stringify(sent.slice(4))).toContain("Call the bank");
  expect(sent.at(-1).text).toContain("what first?");
});

test("with no model the page says how to add one, and the launcher works", async ({ page, serve }) => {
  const host = await serve({ args: ["--demo"] });
  await host.open(page);
  await expect(page.getByText("casement serve --model")).toBeVisible();
  await expect(page.getByRole("textbox")).toHaveCount(1);

  await button(page, "Todos").click();
  await addTodo(page, "Buy milk");
  await say(page, "hello?");
  await expect(page.getByText("casement serve --model")).toBeVisible();
  await expect(page.getByRole("textbox", { name: "Message" })).toHaveValue("hello?");
});
