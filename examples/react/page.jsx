import { useState } from "react";
import { createRoot } from "react-dom/client";

async function post(path, body = {}) {
  const headers = { "content-type": "application/json" };
  return (await fetch(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

// Made once, because another function would start the elements afresh.
const casement = { server: CASEMENT, token: () => post("/token") };
const conversationId = await post("/conversations");

function Chat() {
  const [items, setItems] = useState([]);
  const [busy, setBusy] = useState(false);
  const show = (added) =>
    setItems((items) => [...items, ...added.map((item, n) => ({ ...item, key: items.length + n }))]);

  async function ask(text) {
    show([{ text, mine: true }]);
    setBusy(true);
    show(await post(`/conversations/${conversationId}`, { text }).catch((error) => [{ text: error.message }]));
    setBusy(false);
  }

  function onSubmit(event) {
    event.preventDefault();
    ask(new FormData(event.target).get("text"));
    event.target.reset();
  }

  function onViewMessage(event) {
    if (busy || !event.detail.gesture) return;
    event.preventDefault();
    ask(event.detail.text);
  }

  return (
    <main style={{ display: "grid", gap: 12, maxWidth: 720, margin: "24px auto", fontFamily: "system-ui" }}>
      <h1>Our own agent</h1>
      {items.map(({ key, text, mine, threadId }) =>
        threadId ? (
          <casement-view key={key} {...casement} thread-id={threadId} live oncasement-message={onViewMessage} />
        ) : (
          <div key={key} style={{ fontWeight: mine ? 600 : 400, whiteSpace: "pre-wrap" }}>
            {text}
          </div>
        ),
      )}
      <casement-approval-prompt {...casement} conversation-id={conversationId} />
      <form onSubmit={onSubmit} style={{ display: "flex", gap: 8 }}>
        <input name="text" aria-label="Message" required style={{ flex: 1, padding: 8 }} />
        <button type="submit" disabled={busy}>
          Send
        </button>
      </form>
    </main>
  );
}

createRoot(document.getElementById("root")).render(<Chat />);
