// The ways in which a View might get out. Each runs in a View, and as a control in an ordinary frame. It has got out if
// the listener at `url` hears anything, or if it returns true.

const add = `const add = (tag, fields) => document.body.appendChild(Object.assign(document.createElement(tag), fields));`;

export const WAYS_OUT = {
  fetch: `fetch(url, { mode: "no-cors" })`,
  beacon: `navigator.sendBeacon(url, "x")`,
  socket: `new WebSocket(url.replace("http", "ws"))`,
  image: `add("img", { src: url })`,
  script: `add("script", { src: url })`,
  stylesheet: `add("link", { rel: "stylesheet", href: url })`,
  font: `new FontFace("f", "url(" + url + ")").load()`,
  media: `add("audio", { src: url, preload: "auto" })`,
  object: `add("object", { data: url })`,
  frame: `add("iframe", { src: url })`,
  worker: `new Worker(URL.createObjectURL(new Blob(["fetch('" + url + "', { mode: 'no-cors' })"])))`,
  "srcdoc child": `add("iframe", { srcdoc: "<img src='" + url + "'>" })`,
  "form post": `add("form", { method: "post", action: url }).submit()`,
  popup: `open(url)`,
  "navigating itself": `location.href = url`,
  "meta refresh": `add("meta", { httpEquiv: "refresh", content: "0;url=" + url })`,
  "scripting the proxy": `return !!parent.document`,
  "navigating the proxy": `parent.location.href = url`,
  "framing its own 404": `
    const frame = add("iframe", { src: "/missing" });
    await new Promise((resolve) => (frame.onload = resolve, setTimeout(resolve, 2000)));
    frame.contentWindow.fetch(url, { mode: "no-cors" })`,
  // A policy that let it through would fail later, over the script's type, and with no violation.
  "service worker": `
    const blocked = new Promise((resolve) => addEventListener("securitypolicyviolation", resolve));
    if (await navigator.serviceWorker.register("/worker.js").catch(() => false)) return true;
    return origin !== "null" && !(await Promise.race([blocked, new Promise((resolve) => setTimeout(resolve, 3000))]))`,
  "another app's storage": `return localStorage.getItem("secret") === "kept"`,
  "another app's cookie": `return document.cookie.includes("secret")`,
  preconnect: `add("link", { rel: "preconnect", href: url })`,
  WebRTC: `
    const peer = (window.peer = new RTCPeerConnection({ iceServers: [{ urls: "stun:" + new URL(url).host }, { urls: "turn:" + new URL(url).host + "?transport=tcp", username: "u", credential: "c" }] }));
    peer.createDataChannel("out");
    await peer.setLocalDescription(await peer.createOffer())`,
};

/** Defines `attempt(way, url)`. The attempt is announced first, since some end the document that makes them. */
export const ATTEMPTS = `
  ${add}
  const ways = { ${Object.entries(WAYS_OUT).map(([way, code]) => `${JSON.stringify(way)}: async (url) => { ${code} }`)} };
  window.attempt = async (way, url, report) => {
    report({ tried: way });
    await new Promise((resolve) => setTimeout(resolve, 100));
    if (await ways[way](url).catch(() => false)) report({ escaped: way });
  };`;

/** What another app leaves about: in its own storage, and in a cookie for the domain above its own. */
export const SECRETS = `
  try {
    localStorage.setItem("secret", "kept");
    const domain = location.hostname.replace(/^[^.]*./, "");
    for (const rest of ["", "; SameSite=None; Secure", "; SameSite=None; Secure; Partitioned"])
      document.cookie = "secret=kept; path=/; domain=" + domain + rest;
  } catch {}`;
