import fc from "fast-check";
import { expect, test } from "vitest";
import { fileName } from "./file-name.js";

test.each([
  ["file:///report.csv", "report.csv"],
  ["file:///a/%E5%91%A8%E6%8A%A5%20a+b&c.txt?x=1#y", "周报 a+b&c.txt"],
  ["file:///..%2F..%2F.bashrc", "bashrc"],
  ["C:\\Windows\\a:b.txt", "a_b.txt"],
  ["file:///invoice\u202efdp.exe", "invoicefdp.exe"],
  ["file:///100%.txt", "100%.txt"],
  ["file:///", "download"],
  [`file:///a.pdf${" ".repeat(300)}.exe`, "a.pdf .exe"],
])("%s is saved as %s", (uri, name) => expect(fileName(uri)).toBe(name));

test("any address gives a short, visible name without folders", () => {
  const pieces = fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom("/", "\\", "%2F", "%00", "..", " ", "%"));
  fc.assert(
    fc.property(fc.array(pieces, { maxLength: 40 }), (parts) => {
      expect(fileName(parts.join(""))).toMatch(/^(?![. ])[^/\\\p{C}]{1,100}$/u);
    }),
    { seed: 1 },
  );
});
