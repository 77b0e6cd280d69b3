import fc from "fast-check";
import { expect, test } from "vitest";
import { cleanResult, isTool } from "./clean.js";
import { Journal } from "./journal.js";
import { parsePartial } from "./json.js";
import { requests } from "./requests.js";
import { Rpc } from "./rpc.js";

/** `FUZZ_RUNS` searches further, from a new seed each time. */
const runs = process.env.FUZZ_RUNS;
const search = runs ? { numRuns: Number(runs) } : { seed: 1, numRuns: 400 };
const patience = runs ? 3_600_000 : 60_000;

const DEEP = "[".repeat(20_000) + "]".repeat(20_000);
const KEYS = "name arguments uri cursor state content type text result error message __proto__ toString constructor";
const keys = fc.constantFrom(...KEYS.split(" "));
const leaves = fc.constantFrom("null", "true", "0", "-0", "1e999", "1.5", '""', '"text"', '"\\ud83d"', '"2.0"');
const objectOf = (members) => `{${members.map(([key, value]) => `"${key}":${value}`)}}`;
/** JSON as text, which can hold what `JSON.stringify` never writes: repeated keys, `__proto__`, 1e999, any depth. */
const { value, object } = fc.letrec((tie) => ({
  object: fc.array(fc.tuple(keys, tie("value")), { maxLength: 4 }).map(objectOf),
  value: fc.oneof(
    { maxDepth: 3 },
    { weight: 30, arbitrary: leaves },
    { weight: 15, arbitrary: tie("object") },
    { weight: 8, arbitrary: fc.array(tie("value"), { maxLength: 3 }).map((items) => `[${items}]`) },
    { weight: 1, arbitrary: fc.constant(DEEP) },
  ),
}));

/** Links and downloads need a page. */
const methods = [...requests.keys()].filter((method) => !/link|download/.test(method));
const mostly = (usual) => fc.oneof({ weight: 5, arbitrary: usual }, value);
const message = fc
  .record(
    {
      jsonrpc: mostly(fc.constant('"2.0"')),
      id: mostly(fc.constantFrom("0", '"0"', "7")),
      method: mostly(fc.constantFrom(...methods.map((method) => `"${method}"`))),
      params: mostly(object),
      result: value,
    },
    { requiredKeys: ["jsonrpc"] },
  )
  .map((fields) => objectOf(Object.entries(fields)));

function connect(serverSays) {
  const [posted, sent] = [[], []];
  const call = async (action, request) => {
    sent.push({ action, request });
    return { Result: serverSays, Contents: [{ Uri: "a://b", Text: "a", Meta: serverSays }] };
  };
  const session = {
    client: { call },
    ids: { ThreadId: "thread", PluginId: "app" },
    threadId: "thread",
    view: new EventTarget(),
    inOrder: async (work) => work(),
    readResult: (text) => cleanResult(JSON.parse(text), () => {}),
    notice() {},
    spend: (gesture) => gesture,
  };
  const rpc = new Rpc((text) => posted.push(JSON.parse(text)), new Journal(), {
    request: async (method, params, gesture) => requests.get(method)(session, params, gesture),
    notification: (method, params) => expect([typeof method, Array.isArray(params)]).toEqual(["string", false]),
    malformed() {},
  });
  return { rpc, posted, sent };
}

test(
  "each request gets one answer, and reaches the backend only as text under the View's own ids",
  async () => {
    const property = fc.asyncProperty(message, object, async (text, serverSays) => {
      const { rpc, posted, sent } = connect(serverSays);
      rpc.receive(text, false);
      await new Promise(setImmediate);

      const { jsonrpc, id, ...rest } = JSON.parse(text);
      const isAnswer = !("method" in rest) && "result" in rest;
      const isRequest = jsonrpc === "2.0" && !isAnswer && (typeof id === "string" || Number.isFinite(id));
      expect(posted.map((answer) => answer.id)).toEqual(isRequest ? [id === 0 ? 0 : id] : []);
      for (const { result, error } of posted) {
        if (result) expect(error).toBeUndefined();
        else expect([typeof error.code, typeof error.message]).toEqual(["number", "string"]);
      }
      expect(sent.length).toBeLessThanOrEqual(isRequest ? 1 : 0);
      for (const { request } of sent) {
        expect([request.ThreadId, request.PluginId ?? "app"]).toEqual(["thread", "app"]);
        for (const field of Object.values(request)) expect(typeof (field ?? "")).toBe("string");
      }
      expect(Object.keys(Object.prototype)).toEqual([]);
    });
    const listing = (id) => `{"jsonrpc":"2.0","id":${id},"method":"tools/list"}`;
    const examples = [
      [listing(1), `{"deep":${DEEP}}`],
      [listing("1e999"), "{}"],
    ];
    await fc.assert(property, { ...search, examples });
  },
  patience,
);

test(
  "whatever a server or a model writes can be cleaned, and a clean result loses nothing more",
  () => {
    const property = fc.property(object, fc.nat(200), (text, cut) => {
      const result = cleanResult(JSON.parse(text), () => {});
      const blocks = result.content.length;
      expect(cleanResult(result, () => expect.unreachable()).content).toHaveLength(blocks);
      const tool = JSON.parse(text);
      expect(isTool(tool)).toBe(typeof tool.name === "string");
      expect(typeof parsePartial(text.slice(0, cut + 1))).toBe("object");
    });
    fc.assert(property, { ...search, examples: [[`{"content":[{"type":${DEEP}}]}`, 0]] });
  },
  patience,
);

test("requests past the limit are refused at once, and those that were open are still answered", async () => {
  const { rpc, posted, sent } = connect("{}");
  for (let id = 0; id < 300; id++) rpc.receive(JSON.stringify({ jsonrpc: "2.0", id, method: "tools/list" }), false);
  expect(posted.map((answer) => answer.error.message)).toEqual(
    Array(44).fill("At most 256 requests may be open at once."),
  );
  await new Promise(setImmediate);
  expect([sent.length, new Set(posted.map((answer) => answer.id)).size]).toEqual([256, 300]);
});
