import { build } from "esbuild";
import express from "express";
import { answer } from "./agent.js";
import { act, CASEMENT_URL } from "./casement.js";

// A real backend takes the user from its own session, and keeps histories in its database.
const user = "ada";
const histories = new Map();

const port = process.env.PORT ?? 8000;
const { outputFiles } = await build({
  entryPoints: [`${import.meta.dirname}/page.jsx`],
  define: { CASEMENT: JSON.stringify(CASEMENT_URL.origin) },
  bundle: true,
  format: "esm",
  jsx: "automatic",
  write: false,
});

const app = express().use(express.json());

app.get("/", (_, response) => {
  response.send(`<!doctype html>
    <html lang="en">
    <title>Our own agent</title>
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <meta name="color-scheme" content="light dark">
    <script type="module" src="${CASEMENT_URL.origin}/embed.js"></script>
    <script type="module" src="/page.js"></script>
    <div id="root"></div>`);
});

app.get("/page.js", (_, response) => response.type("js").send(outputFiles[0].text));

app.post("/token", async (_, response) => response.json((await act(user, "CreateUserToken")).Token));

app.post("/conversations", async (_, response) => {
  const { ConversationId } = await act(user, "CreateConversation");
  histories.set(ConversationId, []);
  response.json(ConversationId);
});

app.post("/conversations/:id", async ({ params, body }, response) => {
  const messages = histories.get(params.id);
  if (!messages) return response.status(404).json([{ text: "This conversation has ended. Reload the page." }]);
  messages.push({ role: "user", content: body.text });
  const items = [];
  try {
    for await (const item of answer(user, params.id, messages)) items.push(item);
  } catch (error) {
    items.push({ text: error.message });
  }
  response.json(items);
});

app.listen(port, "127.0.0.1", (error) => {
  if (error) throw error;
  console.log(`Open http://localhost:${port}`);
});
