import fs from "node:fs";
import path from "node:path";
import openapi, { astToString } from "openapi-typescript";
import { web } from "./bundle.mjs";

export async function generateTypes() {
  const document = JSON.parse(fs.readFileSync(path.join(web, "../docs/openapi.json"), "utf8"));
  const types = astToString(await openapi(document, { defaultNonNullable: false }));
  const header = "// Generated from docs/openapi.json by `npm run build`.\n\n";
  fs.writeFileSync(path.join(web, "src/client/generated.ts"), header + types);
}
