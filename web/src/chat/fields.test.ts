import fc from "fast-check";
import { expect, test } from "vitest";
import { argumentsOf, formOf, jsonOf } from "./fields.js";

const object = (properties, more = {}) => JSON.stringify({ type: "object", properties, ...more });

test("any schema gives a form whose empty answer is JSON", () => {
  const keyword = fc.constantFrom(
    "type",
    "properties",
    "items",
    "anyOf",
    "oneOf",
    "allOf",
    "enum",
    "const",
    "$ref",
    "required",
    "default",
  );
  const word = fc.constantFrom(
    "object",
    "array",
    "string",
    "integer",
    "boolean",
    "null",
    "#",
    "#/properties/type",
    null,
    1,
    true,
  );
  const { schema } = fc.letrec((tie) => ({
    schema: fc.dictionary(
      keyword,
      fc.oneof({ maxDepth: 4 }, word, fc.array(tie("schema"), { maxLength: 2 }), tie("schema")),
      { maxKeys: 4 },
    ),
  }));
  const property = fc.property(schema, (value) => {
    const text = JSON.stringify(value);
    expect(["required", "optional", "none"]).toContain(argumentsOf(text));
    expect(JSON.parse(jsonOf(formOf(text), (field) => (field.kind === "checkbox" ? false : "")) ?? "{}")).toBeDefined();
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a schema that refers to itself ends in a JSON field", () => {
  const form = formOf(object({ next: { $ref: "#" }, loop: { $ref: "#/properties/loop" } }, { required: ["next"] }));
  expect(form.fields[0].fields[0].fields[1].kind).toBe("json");
  expect(JSON.stringify(form).length).toBeLessThan(2000);
});

test("what is typed is sent exactly, and what is left empty is not sent", () => {
  const properties = {
    id: { type: "integer" },
    part: { type: "number" },
    on: { type: "boolean", default: true },
    off: { type: "boolean" },
    name: { type: "string" },
  };
  const entered = { id: "9007199254740993", part: ".5", on: false, off: false, name: "" };
  expect(jsonOf(formOf(object(properties)), ({ name }) => entered[name])).toBe(
    '{"id":9007199254740993,"part":0.5,"on":false}',
  );
});

test("each way of writing a choice gives labelled options", () => {
  const titled = [
    { const: "r", title: "Red" },
    { const: "g", title: "Green" },
  ];
  const { fields } = formOf(
    object({
      a: { oneOf: titled },
      b: { enum: ["r", "g"], enumNames: ["Red", "Green"] },
      c: { type: "array", items: { anyOf: titled } },
    }),
  );
  expect(fields.map(({ kind }) => kind)).toEqual(["choice", "choice", "several"]);
  for (const { options } of fields)
    expect(options).toEqual([
      { label: "Red", json: '"r"' },
      { label: "Green", json: '"g"' },
    ]);
  expect(formOf(object({}))).toMatchObject({ kind: "group", fields: [] });
});

test("a form is needed only if no call can do without arguments", () => {
  expect(argumentsOf(object({}))).toBe("none");
  expect(argumentsOf(object({ a: {} }))).toBe("optional");
  expect(argumentsOf(object({ a: {} }, { required: ["a"] }))).toBe("required");
  expect(argumentsOf(object({}, { anyOf: [{ required: ["a"] }, { required: ["b"] }] }))).toBe("required");
  expect(argumentsOf(JSON.stringify({ $ref: "#/$defs/a", $defs: { a: { required: ["b"] } } }))).toBe("required");
});
