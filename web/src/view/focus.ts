const CHECK_MS = 100;

function focusedIn(root: DocumentOrShadowRoot): Element | null {
  const { activeElement } = root;
  return (activeElement?.shadowRoot && focusedIn(activeElement.shadowRoot)) ?? activeElement;
}

/**
 * `inert` does not stop a frame from focusing its own window. If this one does, `remove` is called and the focus goes back.
 * Returns a function that stops the watch.
 */
export function keepFocusOut(frame: HTMLIFrameElement, remove: () => void): () => void {
  const home = frame.ownerDocument;
  const watching = new AbortController();
  const { signal } = watching;
  let before = focusedIn(home);
  const check = () => {
    if (signal.aborted) return;
    if ((frame.getRootNode() as ShadowRoot).activeElement !== frame) before = focusedIn(home);
    else {
      remove();
      (before as HTMLElement | null)?.focus({ preventScroll: true });
    }
  };
  home.addEventListener("focusout", (event) => (before = event.composedPath()[0] as Element), { signal });
  home.defaultView?.addEventListener("blur", () => setTimeout(check), { signal });
  // No event tells of the focus going from one frame to another.
  const timer = setInterval(check, CHECK_MS);
  return () => {
    watching.abort();
    clearInterval(timer);
  };
}
