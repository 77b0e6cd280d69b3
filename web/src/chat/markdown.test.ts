import fc from "fast-check";
import { expect, test } from "vitest";
import { MarkdownStream } from "./markdown-parser.js";
import { decodeEntities, safeUrl } from "./markdown-text.js";

const PIECES = [
  "text",
  "\n",
  "\n\n",
  "\r\n",
  "1",
  ". ",
  "- ",
  "> ",
  "# ",
  "```",
  "**",
  "| a |\n|---|\n",
  "    ",
  "---",
  "好",
];

test("a text parses the same however it was streamed", () => {
  const shown = (tokens) => tokens.filter(({ type }) => type !== "space").map(({ type, raw }) => [type, raw.trim()]);
  const property = fc.property(fc.array(fc.constantFrom(...PIECES), { maxLength: 40, size: "max" }), (pieces) => {
    const stream = new MarkdownStream();
    let text = "";
    for (const piece of pieces) {
      text += piece;
      expect(shown(stream.parse(text, false))).toEqual(shown(new MarkdownStream().parse(text, true)));
    }
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("early blocks are parsed once, unless the text is replaced", () => {
  const stream = new MarkdownStream();
  const [first] = stream.parse("one\n\ntwo\n\nthree", false);
  expect(stream.parse("one\n\ntwo\n\nthree\n\nfour", false)[0]).toBe(first);
  expect(stream.parse("other", false)).toMatchObject([{ text: "other" }]);
});

test("a long list or table has the same rows however it was streamed, and its early rows are parsed once", () => {
  const blocks = [
    (rows) => rows.map((row) => `- ${row}\n`).join(""),
    (rows) => rows.map((row, index) => `${index + 3}. ${row}\n    - inner\n\n`).join(""),
    (rows) => `| A | B |\n|--:|---|\n${rows.map((row) => `| ${row} | b |\n`).join("")}`,
    (rows) => `${rows.join(" ")}\n`,
  ];
  const rowsOf = (token) => token.items ?? token.rows?.map(([cell]) => cell);
  const shown = (tokens) =>
    tokens
      .filter(({ type }) => type !== "space")
      .map((token) => [token.type, token.start, (rowsOf(token) ?? [token]).map(({ text }) => text.trim())]);
  const numbered = (count: number) => Array.from({ length: count }, (_, n) => `**row** ${n}`);
  const block = fc.tuple(fc.constantFrom(...blocks), fc.integer({ min: 1, max: 40 }));
  const property = fc.property(fc.array(block, { maxLength: 3 }), fc.integer({ min: 7, max: 300 }), (parts, step) => {
    const text = parts.map(([write, count]) => write(numbered(count))).join("\n");
    const stream = new MarkdownStream();
    for (let end = step; end < text.length + step; end += step) {
      const start = text.slice(0, end);
      expect(shown(stream.parse(start, false))).toEqual(shown(new MarkdownStream().parse(start, true)));
    }
  });
  fc.assert(property, { seed: 1, numRuns: 60 });

  for (const write of blocks.slice(0, 3)) {
    const stream = new MarkdownStream();
    const [early, late] = [30, 60].map((count) => rowsOf(stream.parse(write(numbered(count)), false)[0]));
    expect(late).toHaveLength(60);
    expect(late[20]).toBe(early[20]);
  }
});

test("text that is nested too deep to parse is kept, unformatted", () => {
  const quotes = `${">".repeat(20_000)} deep`;
  expect(new MarkdownStream().parse(quotes, true)).toMatchObject([{ type: "code", text: quotes }]);
});

test("character references are decoded once", () => {
  expect(decodeEntities("&amp;lt; &#20320;&#x597D; &#x110000; &constructor; AT&T")).toBe(
    "&lt; 你好 \ufffd &constructor; AT&T",
  );
});

test("only web and mail addresses become links", () => {
  for (const href of [
    "javascript:alert(1)",
    " JaVa\tscript:x",
    "data:text/html,x",
    "/console",
    "//host",
    "file:///x",
  ]) {
    expect(safeUrl(href)).toBeUndefined();
  }
  expect(safeUrl("HTTPS://Example.com")).toBe("https://example.com/");
  expect(safeUrl("mailto:a@example.com")).toBe("mailto:a@example.com");
});
