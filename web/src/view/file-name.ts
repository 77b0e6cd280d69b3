const MAX_LENGTH = 100;

/** A name that is safe to show and to save: no folders, nothing invisible, and an extension that is what it looks like. */
export function fileName(uri: string): string {
  const path = uri.replace(/[?#].*/s, "");
  const decoded = new URLSearchParams(`name=${path.replace(/[+&]/g, encodeURIComponent)}`).get("name") ?? "";
  const name = (decoded.split(/[/\\]/).at(-1) ?? "")
    .replace(/\p{C}/gu, "")
    .replace(/[<>:"|?*]/g, "_")
    .replace(/\s+/g, " ");
  // The end is kept, because the extension is there.
  const short = [...name].slice(-MAX_LENGTH).join("");
  return short.replace(/^[. ]+|[. ]+$/g, "") || "download";
}
