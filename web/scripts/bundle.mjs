import fs from "node:fs/promises";
import path from "node:path";
import esbuild from "esbuild";

export const web = path.dirname(import.meta.dirname);
const target = ["chrome123", "firefox125", "safari17.5"];
const read = (file) => fs.readFile(file.path, "utf8");

/** esbuild leaves template literals alone, so the styles and the indentation inside them are squeezed here. */
function squeeze(source) {
  const minify = (css) =>
    esbuild.transformSync(css, { loader: "css", minify: true, target }).code.trim().replaceAll("\\", "\\\\");
  return source.replace(/\bcss`([^`$\\]*)`/g, (_, css) => `css\`${minify(css)}\``).replace(/\n +/g, "\n");
}

const ownSources = {
  name: "own-sources",
  setup(build) {
    const { entryPoints, splitting } = build.initialOptions;
    // If every module imports the entry, all that loads at the start is one chunk, which compresses far better.
    const entry = splitting ? `\nimport ${JSON.stringify(path.join(web, Object.values(entryPoints)[0]))};` : "";
    build.onLoad({ filter: /\.ts$/ }, async (file) => ({
      contents: squeeze(await read(file)) + entry,
      loader: "ts",
    }));
  },
};

/** Lit keeps its version numbers and metadata in globals, which an embed must not add to someone else's page. */
const litWithoutGlobals = {
  name: "lit-without-globals",
  setup(build) {
    build.onResolve({ filter: /^lit-globals$/ }, () => ({ path: "globals", namespace: "lit" }));
    build.onLoad({ filter: /./, namespace: "lit" }, () => ({ contents: "export default {}" }));
    build.onLoad({ filter: /node_modules.(@lit|lit-)/ }, async (file) => {
      const globals =
        /(?:\w+\.)?(litPropertyMetadata|(?:litHtml|litElement|reactiveElement)Versions)|Symbol\.(metadata)/g;
      return {
        contents: `import litGlobals from "lit-globals";${(await read(file)).replace(globals, "litGlobals.$1$2")}`,
      };
    });
  },
};

/** Socket.IO bundles all that it can do. The client uses only text, over WebSocket or, where that is blocked, `fetch`. */
const leanSocket = {
  name: "lean-socket",
  setup(build) {
    build.onLoad({ filter: /socket\.io-parser.*binary\.js$/ }, () => ({
      contents:
        "export const isBinary = () => false, hasBinary = isBinary, deconstructPacket = null, reconstructPacket = null;",
    }));
    build.onLoad({ filter: /engine\.io-client.*transports.index\.js$/ }, () => ({
      contents: `import { WS } from "./websocket.js";
        import { Fetch } from "./polling-fetch.js";
        export const transports = { websocket: WS, polling: Fetch };`,
    }));
    build.onResolve({ filter: /\/(polling-xhr|webtransport)(\.node)?\.js$/ }, (file) => ({
      path: path.join(file.resolveDir, file.path.replace(".node", "")),
      sideEffects: false,
    }));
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
    plugins: [ownSources, litWithoutGlobals, leanSocket],
    target,
    write: false,
    ...options,
  });
