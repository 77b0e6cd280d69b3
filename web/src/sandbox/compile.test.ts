import { buildSync } from "esbuild";
import fc from "fast-check";
import { expect, test } from "vitest";
import { mayImport } from "./compile.js";

const importsOf = (contents: string) =>
  buildSync({ stdin: { contents }, bundle: true, external: ["*"], format: "esm", metafile: true, write: false })
    .metafile.inputs["<stdin>"].imports;

test("no way of writing a static import goes unnoticed", () => {
  const before = fc.constantFrom("", "a;", "{}", "a\n", "a\r", "'a'\u2028", "a/*\n*/", "// a\u2029", "do;while(a)");
  const gap = fc.constantFrom("", " ", "\t", "\n", "\ufeff", "\u00a0", "/**/", "/*(*/", "//.\n");
  const declaration = fc.constantFrom(
    'import_"m"',
    "import_{a as b}_from_'m'",
    'import_*_as b from_"m"',
    'import _$ from_"m"',
    'export_*_from_"m"',
    'export_*as"b"from_"m"',
    'export_{b}_from_"m"',
  );
  const check = (before, first, declaration, inside) => {
    const code = before + first + declaration.replaceAll("_", inside);
    expect(importsOf(code), code).toHaveLength(1);
    expect(mayImport(code), code).toBe(true);
  };
  fc.assert(fc.property(before, gap, declaration, gap, check), { seed: 1, numRuns: 200 });
});

test("a bundle is not taken to import for the words in it", () => {
  expect(mayImport(`a.import(b);import("m");import.meta.url;c("import","to export");exports.d=1`)).toBe(false);
});
