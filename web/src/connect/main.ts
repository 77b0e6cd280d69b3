// The window in which a user authorizes a plugin. It loads twice: when it is opened, and as OAuth's redirect URI.
import { Client } from "../client/index.js";
import { translations } from "../ui/i18n.js";
import { applyPreferences } from "../ui/preferences.js";
import "./connect.css";
import { type Handover, READY } from "./handover.js";

const KEY = "casement-connect";

applyPreferences();
const t = translations(
  {
    working: "Connecting…",
    connected: "Connected. You can close this window.",
    notBegun: "No connection was begun in this window. Close it, and choose Connect again.",
  },
  {
    working: "正在连接…",
    connected: "已连接，可以关闭此窗口。",
    notBegun: "此窗口中没有正在进行的连接。请关闭后重新点击“连接”。",
  },
)(document.documentElement.lang);

function show(text: string): void {
  (document.querySelector("p") as HTMLElement).textContent = text;
}

async function begin(opener: Window): Promise<void> {
  const { data, origin } = await new Promise<MessageEvent<Handover>>((resolve) => {
    addEventListener("message", (event) => event.source === opener && event.data?.pluginId && resolve(event));
    opener.postMessage(READY, "*");
  });
  // The server refuses an opener that is not one of its own pages, which could collect a visitor's authorization.
  const { Url } = await new Client("", data.token).call("CreateConnection", {
    PluginId: data.pluginId,
    OpenerOrigin: origin,
  });
  sessionStorage.setItem(KEY, JSON.stringify(data));
  // The authorization server must not be able to navigate the chat.
  window.opener = null;
  location.replace(Url as string);
}

async function finish({ token, pluginId }: Handover, Query: string): Promise<void> {
  await new Client("", token).call("FinishConnection", { PluginId: pluginId, Query });
  show(t.connected);
  close();
}

async function run(): Promise<void> {
  const { search } = location;
  const begun = sessionStorage.getItem(KEY);
  sessionStorage.removeItem(KEY);
  history.replaceState(null, "", location.pathname);
  show(t.working);
  if (search && begun) await finish(JSON.parse(begun), search);
  else if (!search && window.opener) await begin(window.opener);
  else show(t.notBegun);
}

run().catch((error: Error) => show(error.message));
