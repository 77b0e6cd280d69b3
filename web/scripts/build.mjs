// Builds what the server embeds. `--prune` also removes the files of earlier builds.
import fs from "node:fs";
import path from "node:path";
import { bundle, web } from "./bundle.mjs";
import { generateTypes } from "./types.mjs";

const outdir = path.join(web, "../crates/server/assets");
const files = new Map();
const bundledPackages = new Set();

async function build(options) {
  const { outputFiles, metafile } = await bundle({ outdir, chunkNames: "static/[name]-[hash]", ...options });
  for (const file of outputFiles) files.set(file.path, file.text);
  for (const input of Object.keys(metafile.inputs)) {
    const folder = /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0];
    if (folder) bundledPackages.add(folder);
  }
  return metafile.outputs;
}

/** A page is `src/NAME/FILE.html` with a `main.ts` beside it. Its built script and styles go before `</head>`. */
async function page(template) {
  const folder = path.dirname(template);
  const entry = `${folder}/main.ts`;
  const outputs = await build({
    entryPoints: { [path.basename(folder)]: entry },
    entryNames: "static/[name]-[hash]",
    splitting: true,
  });
  const [script, { cssBundle, imports }] = Object.entries(outputs).find(([, output]) => output.entryPoint === entry);
  // esbuild repeats the page's styles for each chunk that loads later.
  for (const output of Object.values(outputs)) {
    if (output.cssBundle && output.cssBundle !== cssBundle) files.delete(path.join(web, output.cssBundle));
  }
  const url = (file) => `/static/${path.basename(file)}`;
  const preloads = imports.filter(({ kind }) => kind === "import-statement");
  const tags = [
    `<link rel="stylesheet" href="${url(cssBundle)}">`,
    `<script type="module" src="${url(script)}"></script>`,
    ...preloads.map((chunk) => `<link rel="modulepreload" href="${url(chunk.path)}">`),
  ];
  const html = fs.readFileSync(path.join(web, template), "utf8");
  files.set(path.join(outdir, path.basename(template)), html.replace("</head>", `${tags.join("")}</head>`));
}

const sources = fs.readdirSync(path.join(web, "src"), { recursive: true }).map((file) => `src/${file}`);
await Promise.all([
  generateTypes(),
  build({ entryPoints: ["src/embed.ts"], splitting: true }),
  build({ entryPoints: ["proxy", "prelude", "held"].map((name) => `src/sandbox/${name}.ts`), format: "iife" }),
  ...sources.filter((file) => file.endsWith(".html")).map(page),
]);

// These licences ask to travel with the code, and minifying drops most of them.
const licences = [...bundledPackages].sort().map((folder) => {
  const file = fs.readdirSync(path.join(web, folder)).find((name) => /^licen[cs]e/i.test(name));
  return `${folder.replace(/.*node_modules\//, "")}\n\n${fs.readFileSync(path.join(web, folder, file), "utf8")}`;
});
files.set(path.join(outdir, "static/licences.txt"), licences.join("\n\n----\n\n"));

// A running server reads these files, so each is replaced in one step, and chunks before the files that name them.
for (const [file, text] of [...files].sort(([a], [b]) => b.includes("static") - a.includes("static"))) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(`${file}.${process.pid}`, text);
  fs.renameSync(`${file}.${process.pid}`, file);
}

if (process.argv.includes("--prune")) {
  for (const name of fs.readdirSync(outdir, { recursive: true })) {
    const file = path.join(outdir, name);
    if (!files.has(file) && fs.statSync(file).isFile()) fs.rmSync(file);
  }
}
