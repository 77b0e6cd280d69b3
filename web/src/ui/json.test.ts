import fc from "fast-check";
import { expect, test } from "vitest";
import { indentJson } from "./json.js";

test("indented JSON means what the original does", () => {
  const sameValue = (json) => {
    expect(JSON.parse(indentJson(json))).toEqual(JSON.parse(json));
  };
  fc.assert(fc.property(fc.json({ stringUnit: "binary" }), sameValue), { seed: 1, numRuns: 500 });
});

test("nothing that will be sent is rounded, merged or hidden", () => {
  expect(indentJson('{"id":9007199254740993,"id":[],"to":"a\u202eb\u{e0041}"}')).toBe(
    '{\n  "id": 9007199254740993,\n  "id": [],\n  "to": "a\\u202eb\\udb40\\udc41"\n}',
  );
});

test("unfinished text is shown as far as it goes", () => {
  expect(indentJson('{"a":{"b":"x, y')).toBe('{\n  "a": {\n    "b": "x, y');
});

test("the largest arguments do not overflow the stack", () => {
  const json = JSON.stringify({ file: "a\n".repeat(5_000_000) });
  expect(indentJson(json).length).toBe(json.length + 5);
});
