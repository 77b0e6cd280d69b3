// The containment tests need no driver, only a browser that opens an address, so they also run outside Chromium.
import fs from "node:fs";
import { launchOptions } from "../../playwright.config.js";
import { test as base } from "./fixture.js";

export const BROWSER = process.env.VIEW_BROWSER ?? "chromium";

/** The command that starts each browser. `sink` is a loopback port for whatever it asks of the internet. */
const COMMANDS = {
  // Playwright's own contexts are private windows, where frames have no storage to leak and preconnect is off.
  chromium: ({ profile }) => [
    launchOptions.executablePath,
    ...launchOptions.args,
    ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
    ...["--headless", "--remote-debugging-port=0", "--disable-popup-blocking", "--window-size=1280,1000"],
    `--user-data-dir=${profile}`,
  ],

  firefox({ profile, sink }) {
    const preferences = {
      "network.proxy.type": 1,
      "network.proxy.http": "127.0.0.1",
      "network.proxy.http_port": sink,
      "network.proxy.ssl": "127.0.0.1",
      "network.proxy.ssl_port": sink,
      "network.proxy.failover_direct": false,
      "network.proxy.allow_bypass": false,
      "network.captive-portal-service.enabled": false,
      "network.connectivity-service.enabled": false,
      "network.trr.mode": 5,
      // These make the controls work on loopback and without a click.
      "dom.disable_open_during_load": false,
      "browser.tabs.loadDivertedInBackground": true,
      "media.peerconnection.ice.loopback": true,
    };
    const lines = Object.entries(preferences).map(([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});`);
    fs.writeFileSync(`${profile}/user.js`, lines.join("\n"));
    return [process.env.FIREFOX ?? "firefox-esr", "--headless", "--no-remote", "--profile", profile];
  },

  webkit: () => [
    process.env.MINIBROWSER ?? "MiniBrowser",
    "--javascript-can-open-windows-automatically=true",
    "--geometry=1280x1000",
  ],
};

export const test = base.extend({
  /** Opens an address in the browser that `VIEW_BROWSER` names. */
  visit: async ({ start, folder, site }, use) => {
    const command = COMMANDS[BROWSER]({ profile: folder(), sink: (await site()).port });
    const { DISPLAY, XAUTHORITY } = process.env;
    const browsers = [];
    await use((url: string) => browsers.push(start([...command, url], { env: { DISPLAY, XAUTHORITY } })));
    // Killed outright, a browser leaves children that go on writing to its profile.
    for (const browser of browsers) await browser.stop("SIGTERM");
  },
});
