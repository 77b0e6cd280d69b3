import { Lexer, type Token, type Tokens } from "marked";

function lex(source: string): Token[] {
  try {
    return new Lexer({ gfm: true, breaks: true }).lex(source);
  } catch {
    // Thousands of nested quotes or lists overflow the stack.
    return [{ type: "code", raw: source, text: source }];
  }
}

type Rowed = Tokens.List | Tokens.Table;

/** A list or table with this many rows is settled row by row, except for its last few. */
const LONG = 12;
const OPEN_ROWS = 3;

const rawOf = (tokens: { raw: string }[]) => tokens.map(({ raw }) => raw).join("");
const rowsOf = (token: Token): unknown[] =>
  token.type === "list" ? token.items : token.type === "table" ? token.rows : [];
const withRows = (token: Rowed, rows: unknown[]) => ({ ...token, [token.type === "list" ? "items" : "rows"]: rows });
const firstLines = (text: string, count: number) => `${text.split("\n", count).join("\n")}\n`;

/** The source of a block up to the end of this many rows. */
const sourceOf = (token: Rowed, rows: number) =>
  token.type === "list" ? rawOf(token.items.slice(0, rows)) : firstLines(token.raw, 2 + rows);

/** Parses a growing text. Blocks and rows that more text cannot change are parsed once, and keep their identity. */
export class MarkdownStream {
  #settled: Token[] = [];
  #settledText = "";
  /** The settled rows of the first open block. */
  #begun?: Rowed;

  /** The last parse takes the text whole, because a link may be defined after its use. */
  parse(text: string, finished: boolean): Token[] {
    const source = text.replace(/\r\n?/g, "\n");
    if (finished) return lex(source);
    if (!source.startsWith(this.#settledText)) [this.#settled, this.#settledText, this.#begun] = [[], "", undefined];
    // A table's later rows parse only under its head.
    const head = this.#begun ? sourceOf(this.#begun, 0) : "";
    const tail = head + source.slice(this.#settledText.length);
    const open = lex(tail);
    const begun = this.#begun;
    const whole = open.map((token, index) =>
      begun && !index ? withRows(begun, [...rowsOf(begun), ...rowsOf(token)]) : token,
    );
    const tokens = [...this.#settled, ...whole];

    const long = open.findLastIndex((token) => rowsOf(token).length >= LONG);
    // The last block may yet join the one before it, as when "1" becomes "1. item".
    const closed = Math.max(open.length - 3, long, 0);
    const [rest, all] = closed === long ? ([open[long], whole[long]] as Rowed[]) : [];
    const closedText = rawOf(open.slice(0, closed)) + (rest ? sourceOf(rest, rowsOf(rest).length - OPEN_ROWS) : "");
    if (closedText && tail.startsWith(closedText)) {
      for (const token of whole.slice(0, closed)) this.#settled.push(token);
      this.#settledText += closedText.slice(head.length);
      this.#begun = all && withRows(all, rowsOf(all).slice(0, -OPEN_ROWS));
    }
    return tokens;
  }
}
