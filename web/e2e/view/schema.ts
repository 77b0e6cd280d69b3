import fs from "node:fs";
import Ajv from "ajv/dist/2020.js";
import { expect, WEB } from "../harness/index.js";

const file = `${WEB}/node_modules/@modelcontextprotocol/ext-apps/dist/src/generated/schema.json`;

/** As published, a height's schema forbids a width and the reverse, though the types and the SDK ask for both. */
function allowBothDimensions(key: string, schema) {
  if (key !== "containerDimensions") return schema;
  for (const half of schema.allOf) for (const choice of half.anyOf) delete choice.additionalProperties;
  return { ...schema, unevaluatedProperties: false };
}

const { $defs } = JSON.parse(fs.readFileSync(file, "utf8"), allowBothDimensions);

export const STYLE_VARIABLES = $defs.McpUiStyleVariableKey.anyOf.map((key) => key.const);

/** Checks a value against a definition in the JSON schema that the SDK publishes. */
export function expectValid(name: string, value: unknown) {
  const validate = new Ajv({ strict: false, validateFormats: false }).compile($defs[name]);
  validate(value);
  expect(validate.errors, name).toBeNull();
}

/** Checks every MCP Apps request, notification and initialize result that a View has received. */
export function expectValidWire(wire) {
  for (const { jsonrpc, id, ...message } of wire) {
    expect(jsonrpc).toBe("2.0");
    if (message.result?.hostInfo) expectValid("McpUiInitializeResult", message.result);
    if (!message.method?.startsWith("ui/")) continue;
    expectValid(
      Object.keys($defs).find((name) => $defs[name].properties?.method?.const === message.method),
      message,
    );
  }
}
