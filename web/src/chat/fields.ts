/** The parts of JSON Schema that a form can use. A server may send anything, so each is checked where it is read. */
interface JsonSchema {
  $ref?: unknown;
  type?: unknown;
  title?: unknown;
  description?: unknown;
  default?: unknown;
  examples?: unknown;
  const?: unknown;
  enum?: unknown;
  enumNames?: unknown;
  anyOf?: unknown;
  oneOf?: unknown;
  allOf?: unknown;
  properties?: unknown;
  required?: unknown;
  items?: unknown;
  format?: unknown;
  minimum?: unknown;
  maximum?: unknown;
}

export type Control =
  | { kind: "text"; date: boolean; example: string }
  | { kind: "number"; integer: boolean; min?: number; max?: number }
  | { kind: "checkbox" }
  | { kind: "choice" | "several"; options: { label: string; json: string }[] }
  | { kind: "lines"; numbers: boolean }
  | { kind: "group"; fields: Field[] }
  | { kind: "json" };

export type Field = Control & {
  name: string;
  label: string;
  description: string;
  required: boolean;
  initial: unknown;
};

const DEEPEST_GROUP = 3;
const LONGEST_REFERENCE_CHAIN = 8;

const asSchema = (value: unknown): JsonSchema => (value && typeof value === "object" ? value : {});
const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const asText = (value: unknown) => (typeof value === "string" ? value : "");
const asNumber = (value: unknown) => (typeof value === "number" ? value : undefined);

/** Follows local references, and unwraps "this or null" and a lone `allOf`, as Pydantic and Zod write them. */
function resolve(value: unknown, root: JsonSchema): JsonSchema {
  let schema = asSchema(value);
  for (let step = 0; step < LONGEST_REFERENCE_CHAIN; step++) {
    const { $ref, anyOf, oneOf, allOf, ...rest } = schema;
    const branches = asList(anyOf ?? oneOf ?? allOf).filter((branch) => asSchema(branch).type !== "null");
    if (asText($ref).startsWith("#")) {
      const keys = asText($ref).split("/").slice(1);
      const target = keys.reduce<unknown>((node, key) => Reflect.get(asSchema(node), key), root);
      schema = { ...asSchema(target), ...rest };
    } else if (branches.length === 1) schema = { ...asSchema(branches[0]), ...rest };
    else break;
  }
  return schema;
}

function typeOf(schema: JsonSchema): unknown {
  const types = [schema.type].flat().filter((type) => type !== "null");
  return types.length === 1 ? types[0] : undefined;
}

function choices(schema: JsonSchema): JsonSchema[] {
  if (Array.isArray(schema.enum))
    return schema.enum.map((value, index) => ({ const: value, title: asList(schema.enumNames)[index] }));
  const branches = "const" in schema ? [{ const: schema.const }] : asList(schema.oneOf ?? schema.anyOf).map(asSchema);
  return branches.every((branch) => "const" in branch) ? branches : [];
}

function optionsOf(schema: JsonSchema) {
  return choices(schema).map((choice) => {
    const json = JSON.stringify(choice.const);
    return { label: asText(choice.title) || asText(choice.const) || json, json };
  });
}

function control(schema: JsonSchema, root: JsonSchema, depth: number): Control {
  const options = optionsOf(schema);
  if (options.length) return { kind: "choice", options };
  const type = typeOf(schema);
  if (type === "string")
    return { kind: "text", date: schema.format === "date", example: asText(asList(schema.examples)[0]) };
  if (type === "boolean") return { kind: "checkbox" };
  if (type === "number" || type === "integer") {
    return {
      kind: "number",
      integer: type === "integer",
      min: asNumber(schema.minimum),
      max: asNumber(schema.maximum),
    };
  }
  const item = type === "array" ? resolve(schema.items, root) : {};
  if (choices(item).length) return { kind: "several", options: optionsOf(item) };
  const itemType = typeOf(item);
  if (itemType === "string" || itemType === "number" || itemType === "integer") {
    return { kind: "lines", numbers: itemType !== "string" };
  }
  const properties = Object.entries(asSchema(schema.properties));
  // A question with no fields only asks for a yes.
  if (!depth && !properties.length && type === "object" && argumentsOf(JSON.stringify(root)) === "none") {
    return { kind: "group", fields: [] };
  }
  if (!properties.length || depth > DEEPEST_GROUP || schema.anyOf || schema.oneOf || schema.allOf)
    return { kind: "json" };
  const required = new Set(asList(schema.required));
  const fields = properties.map(([name, property]) => field(name, property, required.has(name), root, depth + 1));
  return { kind: "group", fields };
}

function field(name: string, value: unknown, required: boolean, root: JsonSchema, depth: number): Field {
  const schema = resolve(value, root);
  return {
    // An optional group would demand its own required fields from someone who wants to leave it out.
    ...control(schema, root, required ? depth : Number.POSITIVE_INFINITY),
    name,
    label: asText(schema.title) || name,
    description: asText(schema.description),
    required,
    initial: schema.default ?? undefined,
  };
}

/** The form for a tool's input schema: a group of fields, or one JSON field if the schema is beyond that. */
export function formOf(inputSchema: string): Field {
  const root = asSchema(JSON.parse(inputSchema));
  return field("", root, true, root, 0);
}

/** Whether a tool must be given arguments, may be, or takes none. */
export function argumentsOf(inputSchema: string): "required" | "optional" | "none" {
  const root = asSchema(JSON.parse(inputSchema));
  const schema = resolve(root, root);
  const demands = (branch: unknown) => asList(resolve(branch, root).required).length > 0;
  const alternatives = asList(schema.anyOf ?? schema.oneOf);
  if (demands(schema) || asList(schema.allOf).some(demands)) return "required";
  if (alternatives.length) return alternatives.every(demands) ? "required" : "optional";
  return Object.keys(asSchema(schema.properties)).length ? "optional" : "none";
}

/** The arguments for opening an app with one click. A View draws from its input, which the server does not fill in. */
export function defaultsOf(inputSchema: string): string {
  const form = formOf(inputSchema);
  const fields = form.kind === "group" ? form.fields : [];
  return JSON.stringify(Object.fromEntries(fields.map(({ name, initial }) => [name, initial])));
}

/** Whole numbers keep their digits, which a JavaScript number would round. */
const numberJson = (text: string) => (/^-?[1-9]\d*$/.test(text) ? text : JSON.stringify(Number(text)));

export const linesOf = (text: string): string[] =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

/** The JSON text of a field, given what was entered for each one (for `several`, the chosen values with commas). Absent if it was left empty. */
export function jsonOf(field: Field, entered: (field: Field) => string | boolean): string | undefined {
  if (field.kind === "group") {
    const members = field.fields.flatMap((member) => {
      const json = jsonOf(member, entered);
      return json === undefined ? [] : `${JSON.stringify(member.name)}:${json}`;
    });
    return `{${members.join(",")}}`;
  }
  const value = entered(field);
  if (typeof value === "boolean")
    return value || field.required || field.initial !== undefined ? `${value}` : undefined;
  if (field.kind === "lines") {
    const items = linesOf(value).map((line) => (field.numbers ? numberJson(line) : JSON.stringify(line)));
    return items.length || field.required ? `[${items.join(",")}]` : undefined;
  }
  if (field.kind === "several") return value || field.required || field.initial ? `[${value}]` : undefined;
  if (field.kind === "text") return value ? JSON.stringify(value) : undefined;
  if (!value.trim()) return undefined;
  return field.kind === "number" ? numberJson(value) : value;
}
