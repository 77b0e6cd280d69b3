import { defineConfig } from "@playwright/test";
import tests, { launchOptions } from "../playwright.config.js";

export default defineConfig({
  ...tests,
  testDir: ".",
  testMatch: "*.bench.ts",
  outputDir: "../test-results",
  timeout: 600_000,
  retries: 0,
  workers: 1,
  use: { ...tests.use, launchOptions },
});
