const LISTS: Record<string, string> = {
  connect: "connectDomains",
  script: "resourceDomains",
  style: "resourceDomains",
  img: "resourceDomains",
  font: "resourceDomains",
  media: "resourceDomains",
  frame: "frameDomains",
  base: "baseUriDomains",
};

/** What a resource's `_meta.ui` would have to hold for a blocked request to pass, if anything can let it. */
export function declarationFor(directive: string, blocked: string): string | undefined {
  const list = LISTS[directive.split("-")[0] ?? ""];
  if (typeof list !== "string" || !/^(http|ws)s?:/.test(blocked) || !URL.canParse(blocked)) return undefined;
  return `"csp": { "${list}": ["${new URL(blocked).origin}"] }`;
}
