/**
 * The MCP Apps SDK drops a whole message, or fails to connect, over one field that it does not expect. These functions
 * take out of a server's JSON only what the SDK would choke on.
 */
import { isObject, isString, type Json } from "./json.js";

type Check = (value: unknown) => unknown;
type Shape = Record<string, Check>;

/** Removes known fields that fail their check, and says whether the `required` ones remain. */
const fits =
  (shape: Shape, ...required: string[]) =>
  (value: unknown): value is Json => {
    if (!isObject(value)) return false;
    for (const key in shape) if (key in value && !shape[key]?.(value[key])) delete value[key];
    return required.every((key) => key in value);
  };

const listOf = (check: Check) => (value: unknown) => Array.isArray(value) && value.every(check);
const matches = (pattern: RegExp) => (value: unknown) => isString(value) && pattern.test(value);
const isBoolean = (value: unknown) => typeof value === "boolean";

function isBase64(value: unknown) {
  try {
    return isString(value) && isString(atob(value));
  } catch {
    return false;
  }
}

const described = { name: isString, title: isString, description: isString, mimeType: isString, _meta: isObject };
const icons = listOf(
  fits({ src: isString, mimeType: isString, sizes: listOf(isString), theme: matches(/^(light|dark)$/) }, "src"),
);
const annotations = fits({
  audience: listOf(matches(/^(user|assistant)$/)),
  priority: (value) => typeof value === "number" && value >= 0 && value <= 1,
  lastModified: matches(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/),
});
const block = { annotations, _meta: isObject };
const listed = { ...described, annotations, icons, uri: isString, uriTemplate: isString, size: Number.isFinite };
const media = fits({ ...block, data: isBase64, mimeType: isString }, "data", "mimeType");
const contents = fits({ ...described, uri: isString, text: isString, blob: isBase64 }, "uri");

export const isContents = (value: unknown) => contents(value) && ("text" in value || "blob" in value);
export const isResource = fits(listed, "uri", "name");
export const isResourceTemplate = fits(listed, "uriTemplate", "name");

const blocks = new Map<unknown, Check>([
  ["text", fits({ ...block, text: isString }, "text")],
  ["image", media],
  ["audio", media],
  ["resource", fits({ ...block, resource: isContents }, "resource")],
  ["resource_link", isResource],
]);

/** Cleans a `CallToolResult` in place, calling `leftOut` with the type of each block that had to go. */
export function cleanResult(result: Json, leftOut: (type: string) => void): Json {
  const { content, structuredContent } = result;
  result.content = (Array.isArray(content) ? content : []).filter(
    (item) => blocks.get(item?.type)?.(item) || leftOut(JSON.stringify(isString(item?.type) ? item.type : null)),
  );
  if (structuredContent != null && !isObject(structuredContent))
    result.structuredContent = { result: structuredContent };
  fits({ isError: isBoolean, structuredContent: isObject, _meta: isObject })(result);
  return result;
}

function isSchema(value: unknown) {
  if (!isObject(value)) return false;
  value.type ??= "object";
  if (value.type !== "object") return false;
  const { properties } = value;
  // SDK 1.x takes only objects as the schemas of properties.
  if (isObject(properties))
    for (const key in properties) if (!isObject(properties[key])) properties[key] = properties[key] ? {} : { not: {} };
  return fits({ properties: isObject, required: listOf(isString), $schema: isString })(value);
}

const tool = fits(
  {
    ...described,
    icons,
    inputSchema: isSchema,
    outputSchema: isSchema,
    execution: fits({ taskSupport: matches(/^(required|optional|forbidden)$/) }),
    annotations: fits({
      title: isString,
      readOnlyHint: isBoolean,
      destructiveHint: isBoolean,
      idempotentHint: isBoolean,
      openWorldHint: isBoolean,
    }),
  },
  "name",
);

export function isTool(value: unknown): boolean {
  if (!tool(value)) return false;
  value.inputSchema ??= { type: "object" };
  return true;
}

/** Cleans the result of a list or read in place, keeping the items under `key` that pass `check`. */
export function cleanList(result: Json, key: string, check: Check): Json {
  const items = result[key];
  result[key] = Array.isArray(items) ? items.filter(check) : [];
  fits({ nextCursor: isString, _meta: isObject })(result);
  return result;
}
