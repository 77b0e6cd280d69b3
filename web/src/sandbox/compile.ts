/** Has the browser compile a View's inline modules without running them, which it does only for a module with an address. */

/** With one of these in its document, a module could behave differently once it has an address. */
const OBSTACLES = "base, meta[http-equiv=content-security-policy i], script[type=importmap i], script[integrity]";

/** Compiling all of a longer document outlasts the pause before a click, so there each function waits for its first call. */
const WHOLE_CHARACTERS = 2_000_000;

/** The comment has V8 compile every function now. The rest makes the module like an inline one. */
const preface = (line: number, whole: boolean) =>
  `${whole ? "//# allFunctionsCalledOnLoad" : ""}${"\n".repeat(Math.max(1, line - 1))}import.meta.url = document.baseURI;`;

/**
 * Whether a module may name others, which a browser may fetch as it preloads it. Such a declaration begins a statement,
 * so before it comes the start of a line, the end of another statement, or the end of a comment.
 */
export const mayImport = (code: string) => /(?:im|ex)port\b(?!\s*[(.])(?<=(?:^|[;})/])\s*..port)/m.test(code);

/** Resolves to whether the module was compiled. A strict policy refuses its address. */
const preload = (href: string) =>
  new Promise<boolean>((resolve) => {
    const ends = { onload: () => resolve(true), onerror: () => resolve(false) };
    document.head.append(Object.assign(document.createElement("link"), { rel: "modulepreload", href }, ends));
  });

/** Resolves to the same document, with the address of each compiled module in place of its text. */
export async function compileAhead(html: string): Promise<string> {
  // Such a document has no window, so it loads and runs nothing.
  const inert = new DOMParser().parseFromString(html, "text/html");
  if (inert.querySelector(OBSTACLES)) return html;
  let compiled = html;
  for (const script of inert.scripts) {
    const { text } = script;
    if (script.type !== "module" || script.hasAttribute("src") || text.startsWith("#!") || mayImport(text)) continue;
    const inline = `>${text}</script>`;
    const line = html.slice(0, html.indexOf(inline)).split("\n").length;
    const code = [preface(line, html.length <= WHOLE_CHARACTERS), text];
    const href = URL.createObjectURL(new Blob(code, { type: "text/javascript" }));
    const loading = preload(href);
    const parts = compiled.split(inline);
    if ((await loading) && parts.length === 2) compiled = parts.join(` src="${href}"></script>`);
  }
  return compiled;
}
