import { execFileSync } from "node:child_process";
import { defineConfig } from "@playwright/test";

/** Chromium as people have it, kept off the network. */
export const launchOptions = {
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--enable-unsafe-swiftshader",
    "--no-first-run",
    "--no-proxy-server",
    // Names under .test are loopback, and no other name resolves, so a test cannot reach the network.
    "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE *.localhost, EXCLUDE 127.0.0.1",
  ],
};

const DISABLED_FEATURES = [
  // Each test has a new window, which would start a renderer for the address bar's popups.
  "WebUIOmniboxAimPopup",
  "WebUIOmniboxPopup",
  // Playwright's own list, which this one replaces.
  "AimEnabled",
  "AvoidCorsURLLoaderRestartOnRedirect",
  "AvoidUnnecessaryBeforeUnloadCheckSync",
  "DestroyProfileOnBrowserClose",
  "HttpsFirstBalancedModeAutoEnable",
  "HttpsUpgrades",
  "LensOverlay",
  "MediaRouter",
  "NetworkTimeServiceQuerying",
  "OptimizationHints",
  "PaintHolding",
  "PreconnectToSearch",
  "SuppressFullscreenFromUnfocusedView",
  "ThirdPartyStoragePartitioning",
];

export default defineConfig({
  testDir: "e2e",
  timeout: 90_000,
  expect: { timeout: 20_000 },
  forbidOnly: true,
  // A click can miss a cross-origin frame that has only just been drawn. A test that needs its retry is listed as flaky.
  retries: process.env.CI ? 1 : 0,
  fullyParallel: true,
  // Half the cores would be one worker on a small runner, where nothing else wants the other.
  workers: process.env.CI ? "100%" : "50%",
  reporter: "list",
  use: {
    actionTimeout: 20_000,
    // The certificate of the nginx in front of a cluster is made for the test.
    ignoreHTTPSErrors: true,
    locale: "en-US",
    screenshot: "only-on-failure",
    launchOptions: { ...launchOptions, args: [...launchOptions.args, `--disable-features=${DISABLED_FEATURES}`] },
  },
});
