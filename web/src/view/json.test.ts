import fc from "fast-check";
import { expect, test } from "vitest";
import { parsePartial } from "./json.js";

test.each([
  ["", undefined],
  ["[1", undefined],
  ["{", {}],
  ['{"ti', {}],
  ['{"title"', {}],
  ['{"title": ', {}],
  ['{"title": "', { title: "" }],
  ['{"title": "写周', { title: "写周" }],
  ['{"a": "x\\', { a: "x" }],
  ['{"a": "x\\u4e', { a: "x" }],
  ['{"a": "x\\"}', { a: 'x"}' }],
  ['{"a": 1, "b": 2', { a: 1 }],
  ['{"a": tru', {}],
  ['{"a": [1, {"b": ["c", "d', { a: [1, { b: ["c", "d"] }] }],
  ['{"a": [{}, "b"], "c', { a: [{}, "b"] }],
])("%s reads as %j", (text, value) => expect(parsePartial(text)).toEqual(value));

function isStartOf(part, whole) {
  if (typeof part === "string") return whole.startsWith(part);
  if (typeof part !== "object" || !part) return part === whole;
  return Object.keys(part).every((key) => isStartOf(part[key], whole[key]));
}

test("every start of an object reads as a start of its value", () => {
  const objects = fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 3, stringUnit: "binary" }), { maxKeys: 4 });
  fc.assert(
    fc.property(objects, fc.constantFrom(0, 1), (object, indent) => {
      const text = JSON.stringify(object, null, indent);
      const whole = JSON.parse(text);
      for (let end = 1; end < text.length; end++) expect(isStartOf(parsePartial(text.slice(0, end)), whole)).toBe(true);
      expect(parsePartial(text)).toEqual(whole);
    }),
    { seed: 1 },
  );
});
