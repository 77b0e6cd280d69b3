// The containment tests need no driver, only a browser that opens an address, so they also run outside Chromium.
import fs from "node:fs";

export const BROWSER = process.env.VIEW_BROWSER ?? "chromium";

/** Opens `url` in the browser under test. Whatever else that browser asks for goes to `sink`, a loopback port. */
export async function visit(url: string, { page, start, folder, sink }) {
  if (BROWSER === "chromium") return page.goto(url);
  if (BROWSER === "webkit") {
    const env = { DISPLAY: process.env.DISPLAY, WEBKIT_DISABLE_COMPOSITING_MODE: "1" };
    return start(
      [
        process.env.MINIBROWSER ?? "MiniBrowser",
        "--javascript-can-open-windows-automatically=true",
        "--geometry=1280x1000",
        url,
      ],
      { env },
    );
  }
  const profile = folder();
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
  return start([process.env.FIREFOX ?? "firefox-esr", "--headless", "--no-remote", "--profile", profile, url]);
}
