import fc from "fast-check";
import { expect, test } from "vitest";
import { cleanResult, isTool } from "./clean.js";

const sdks = await Promise.all([
  import("ext-apps-1.0/app-with-deps"),
  import("ext-apps-1.7/app-with-deps"),
  import("@modelcontextprotocol/ext-apps/app-with-deps"),
]);

const junk = fc.constantFrom(null, "", "é!", "abcde", 7, true, [], [null], {}, { a: null });
const often = (value) =>
  fc.oneof({ weight: 4, arbitrary: value instanceof fc.Arbitrary ? value : fc.constant(value) }, junk);
const sloppy = (fields, requiredKeys = []) =>
  fc.record(Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, often(value)])), { requiredKeys });

const icons = fc.array(sloppy({ src: "https://example.com/i.png", sizes: ["any"], theme: "dark" }), { maxLength: 1 });
const block = sloppy(
  {
    type: fc.constantFrom("text", "image", "audio", "resource", "resource_link", "video"),
    text: "Hello",
    data: fc.constantFrom("aGk=", "aGk", "a-_k", "aGk==", "aG\nk="),
    mimeType: "image/png",
    uri: "file:///a",
    name: "a",
    title: "A",
    size: 3,
    icons,
    resource: sloppy({ uri: "file:///a", text: "a", blob: "aGk=", mimeType: "text/plain", _meta: {} }, ["uri"]),
    annotations: sloppy({
      audience: ["user"],
      priority: 0.5,
      lastModified: fc.constantFrom("2026-01-02T03:04:05Z", "2026-01-02T03:04:05.123456"),
    }),
    _meta: {},
  },
  ["type", "data", "uri", "name"],
);

const copy = (value) => JSON.parse(JSON.stringify(value));

test("every SDK accepts any cleaned result", () => {
  const results = sloppy({ content: fc.array(often(block)), structuredContent: { a: 1 }, isError: false, _meta: {} });
  fc.assert(
    fc.property(results, (result) => {
      const message = { method: "ui/notifications/tool-result", params: cleanResult(copy(result), () => {}) };
      for (const sdk of sdks) expect(sdk.McpUiToolResultNotificationSchema.safeParse(message).error).toBeUndefined();
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("every SDK accepts any cleaned tool", () => {
  const schema = sloppy({ type: "object", properties: sloppy({ a: { type: "string" } }), required: ["a"] });
  const tools = sloppy({
    title: "Show",
    description: "Shows",
    icons,
    inputSchema: schema,
    outputSchema: schema,
    execution: sloppy({ taskSupport: "optional" }),
    annotations: sloppy({ title: "Show", readOnlyHint: true, destructiveHint: false }),
    _meta: {},
  });
  fc.assert(
    fc.property(tools, (fields) => {
      const tool = { ...copy(fields), name: "show" };
      expect(isTool(tool)).toBeTruthy();
      for (const sdk of sdks)
        expect(sdk.McpUiHostContextSchema.safeParse({ toolInfo: { tool } }).error).toBeUndefined();
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("a sound result is left as it is, with the nulls inside its data and its unknown members", () => {
  const result = {
    content: [
      { type: "text", text: "你好", extra: null },
      { type: "image", data: "aGk=", mimeType: "image/png", annotations: { priority: 1 } },
      { type: "resource", resource: { uri: "file:///a", blob: "aGk=" } },
    ],
    structuredContent: { nothing: null },
    isError: true,
    _meta: { viewUUID: null },
    future: 1,
  };
  expect(cleanResult(copy(result), () => expect.unreachable())).toEqual(result);
});

test("what is left out is named, and other values are wrapped", () => {
  const leftOut = [];
  const result = { content: [{ type: "video" }, { type: "text", text: "a" }], structuredContent: [1], isError: null };
  expect(cleanResult(result, (type) => void leftOut.push(type))).toEqual({
    content: [{ type: "text", text: "a" }],
    structuredContent: { result: [1] },
  });
  expect(leftOut).toEqual(['"video"']);
});
