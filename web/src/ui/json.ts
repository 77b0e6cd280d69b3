/** Characters that would hide or reorder the text around them. */
const INVISIBLE = /[\p{Bidi_Control}\u200b\u2060\ufeff\u{e0000}-\u{e007f}]/gu;

const escaped = (character: string) =>
  character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

export const revealInvisible = (text: string): string => text.replace(INVISIBLE, escaped);

/**
 * Indents JSON text without parsing it, so that a person reads exactly what is sent: large numbers keep their digits,
 * repeated keys stay, and unfinished text is shown as far as it goes.
 */
export function indentJson(json: string): string {
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.max(0, Math.min(depth, 20)))}`;
  let inString = false;
  const indented = json.replace(/\\.|[{[]\s*[}\]]|["{}[\],:]|[ \t\r\n]+/g, (token) => {
    if (token === '"') inString = !inString;
    if (inString) return token;
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") depth--;
    if (token === "{" || token === "[" || token === ",") return token + newLine();
    if (token === "}" || token === "]") return newLine() + token;
    return token === ":" ? ": " : token.replace(/\s/g, "");
  });
  return revealInvisible(indented);
}
