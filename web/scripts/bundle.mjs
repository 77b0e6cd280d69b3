import fs from "node:fs/promises";
import path from "node:path";
import esbuild from "esbuild";

export const web = path.dirname(import.meta.dirname);
const target = ["chrome123", "firefox125", "safari17.5"];

/** esbuild leaves template literals alone, so the styles and the indentation inside them are squeezed here. */
const squeezeTemplates = {
  name: "squeeze-templates",
  setup(build) {
    build.onLoad({ filter: /\.ts$/ }, async (file) => {
      const minify = (css) => esbuild.transformSync(css, { loader: "css", minify: true, target }).code.trim();
      const contents = (await fs.readFile(file.path, "utf8"))
        .replace(/\bcss`([^`$\\]*)`/g, (_, css) => `css\`${minify(css)}\``)
        .replace(/\n +/g, "\n");
      return { contents, loader: "ts" };
    });
  },
};

export const bundle = (options) =>
  esbuild.build({
    absWorkingDir: web,
    bundle: true,
    charset: "utf8",
    format: "esm",
    metafile: true,
    minify: true,
    plugins: [squeezeTemplates],
    target,
    write: false,
    ...options,
  });
