import { Lexer, type Token } from "marked";

function lex(source: string): Token[] {
  try {
    return new Lexer({ gfm: true, breaks: true }).lex(source);
  } catch {
    // Thousands of nested quotes or lists overflow the stack.
    return [{ type: "code", raw: source, text: source }];
  }
}

/** Parses a growing text. Blocks that more text cannot change are parsed once, and keep their identity. */
export class MarkdownStream {
  #settled: Token[] = [];
  #settledText = "";

  /** The last parse takes the text whole, because a link may be defined after its use. */
  parse(text: string, finished: boolean): Token[] {
    const source = text.replace(/\r\n?/g, "\n");
    if (finished) return lex(source);
    if (!source.startsWith(this.#settledText)) {
      this.#settled = [];
      this.#settledText = "";
    }
    const tail = source.slice(this.#settledText.length);
    const open = lex(tail);
    // The last block may yet join the one before it, as when "1" becomes "1. item".
    const closed = open.slice(0, -3);
    const closedText = closed.map(({ raw }) => raw).join("");
    if (tail.startsWith(closedText)) {
      for (const token of open.splice(0, closed.length)) this.#settled.push(token);
      this.#settledText += closedText;
    }
    return [...this.#settled, ...open];
  }
}
