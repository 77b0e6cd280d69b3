export type Json = Record<string, unknown>;

export const isObject = (value: unknown): value is Json =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const isString = (value: unknown): value is string => typeof value === "string";

/** The object that `text` holds, if it holds one. */
export function parseObject(text: string | null | undefined): Json | undefined {
  try {
    const value: unknown = JSON.parse(text ?? "");
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** What can be read from the start of a JSON object: an unfinished string value is kept, any other loose end is cut. */
export function parsePartial(text: string): Json | undefined {
  let closers = "";
  let end = 0;
  let ending = "";
  let expectKey = false;
  const keep = (upTo: number, quote = "") => {
    end = upTo;
    ending = quote + closers;
  };
  for (let at = 0; at < text.length; at++) {
    const char = text[at];
    if (char === '"') {
      let whole = ++at;
      while (at < text.length && text[at] !== '"') {
        at += text[at] !== "\\" ? 1 : text[at + 1] === "u" ? 6 : 2;
        if (at <= text.length) whole = at;
      }
      if (!expectKey) keep(whole, '"');
    } else if (char === "{" || char === "[") {
      expectKey = char === "{";
      closers = (expectKey ? "}" : "]") + closers;
      keep(at + 1);
    } else if (char === "}" || char === "]") {
      closers = closers.slice(1);
      keep(at + 1);
    } else if (char === ",") {
      expectKey = closers[0] === "}";
      keep(at);
    } else if (char === ":") expectKey = false;
  }
  return parseObject(text.slice(0, end) + ending);
}
