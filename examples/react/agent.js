import OpenAI from "openai";
import { act } from "./casement.js";

const openai = new OpenAI();
const MAX_ROUNDS = 10;

/** Answers the last of `messages`, yielding each thing to show: `{ text }` or `{ threadId }`. */
export async function* answer(user, ConversationId, messages) {
  const { ToolList } = await act(user, "DescribeToolList");
  const tools = ToolList.map((tool) => ({
    type: "function",
    function: { name: tool.ModelName, description: tool.Description, parameters: JSON.parse(tool.InputSchema) },
  }));

  // What the Views want the model to know now. It replaces what they said before, so it stays out of the history.
  const { ContextList } = await act(user, "DescribeModelContextList", { ConversationId });
  const context = ContextList.map(({ Text }) => ({ role: "user", content: Text }));
  const question = messages.length - 1;

  async function run({ name, arguments: Arguments }) {
    const tool = ToolList.find(({ ModelName }) => ModelName === name);
    if (!tool) return { Text: `There is no tool named ${name}.` };
    const request = { ConversationId, PluginId: tool.PluginId, ToolName: tool.ToolName, Arguments };
    // A refusal is something for the model to hear, and not the end of the turn.
    return act(user, "RunTool", request).catch((error) => ({ Text: error.message }));
  }

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const stream = openai.chat.completions.stream({
      model: process.env.OPENAI_MODEL ?? "gpt-5",
      messages: messages.toSpliced(question, 0, ...context),
      tools,
    });
    const { content, tool_calls } = await stream.finalMessage();
    messages.push({ role: "assistant", content, tool_calls });
    if (content) yield { text: content };
    if (!tool_calls?.length) return;
    for (const call of tool_calls) {
      const { Text, McpApp } = await run(call.function);
      messages.push({ role: "tool", tool_call_id: call.id, content: Text });
      if (McpApp) yield { threadId: McpApp.ThreadId };
    }
  }
}
