const chat = document.querySelector("casement-chat");

// A real page sets a function that asks its own backend for a token, as examples/react does.
chat.token = new URLSearchParams(location.hash.slice(1)).get("token");

// A reload returns to the same conversation.
chat.conversationId = sessionStorage.getItem("conversation") ?? "";
chat.addEventListener("casement-conversation", ({ detail }) => {
  sessionStorage.setItem("conversation", detail.conversationId);
});
