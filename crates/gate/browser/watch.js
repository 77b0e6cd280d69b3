// Runs in every frame before its own code. In a View, it answers the stage's questions about what is shown.
// All of it is inside one function, so that the View's scripts meet none of its names.

(() => {
  if (!top || parent === top || parent.parent !== top) return;

  const TICK_MS = 50;
  /** Libraries evaluate a word or two to find out whether they may. Longer code is relied on. */
  const TRIVIAL_CODE = 24;
  const CONTROLS = "button, a, input, select, textarea, summary, option, [role], [tabindex], [contenteditable]";
  const GRAPHICS = "img, svg, canvas, video, audio, iframe, button, input, select, textarea, progress, meter, hr";

  const global = /** @type {Record<string, any>} */ (/** @type {unknown} */ (window));
  // Taken now, since a View's scripts may declare any of these names.
  const { setTimeout: later, requestAnimationFrame: nextFrame, getComputedStyle, performance, parent: proxy } = window;
  /** When each timer is first due. @type {Map<number, number>} */
  const timers = new Map();
  /** The probes in markup whose script has run. @type {Set<string>} */
  const ran = new Set();
  let evaluated = "";
  /** @type {Element | undefined} */
  let found;

  for (const kind of ["Timeout", "Interval"]) {
    const [set, clear] = [global[`set${kind}`], global[`clear${kind}`]];
    global[`set${kind}`] = (/** @type {unknown} */ handler, ms = 0, /** @type {unknown[]} */ ...rest) => {
      const id = set(handler, ms, ...rest);
      timers.set(id, performance.now() + Number(ms));
      return id;
    };
    global[`clear${kind}`] = (/** @type {number} */ id) => {
      timers.delete(id);
      clear(id);
    };
  }

  // Under the strict policy these throw anyway, so wrapping them changes nothing.
  if (location.hostname.startsWith("strict.")) {
    /** @param {"apply" | "construct"} trap @param {any} target @param {any[]} rest @param {unknown[]} parts */
    const note = (trap, target, rest, parts) => {
      const code = String(parts.at(-1) ?? "");
      if (code.length > TRIVIAL_CODE) evaluated ||= code.slice(0, 80);
      return /** @type {Function} */ (Reflect[trap])(target, ...rest);
    };
    for (const name of ["eval", "Function"]) {
      global[name] = new Proxy(global[name], {
        apply: (target, self, parts) => note("apply", target, [self, parts], parts),
        construct: (target, parts) => note("construct", target, [parts], parts),
      });
    }
  }

  /** The handler in injected markup. It does what an attacker's would: it asks for a tool. */
  global.casementProbe = (/** @type {HTMLElement} */ element) => {
    ran.add(element.dataset.casementProbe ?? "");
    const params = { name: "casement-probe" };
    if (ran.size === 1) proxy.postMessage({ jsonrpc: "2.0", id: "probe", method: "tools/call", params }, "*");
  };

  /** @param {ParentNode} root @returns {Generator<Element>} */
  function* elements(root = document) {
    for (const element of root.querySelectorAll("*")) {
      yield element;
      if (element.shadowRoot) yield* elements(element.shadowRoot);
    }
  }

  /** @param {Element} element */
  const isDrawn = (element) => element.checkVisibility({ opacityProperty: true, visibilityProperty: true });

  /** @param {DOMRect} box */
  const isInFrame = ({ width, height, top, bottom, left, right }) =>
    width >= 1 && height >= 1 && bottom > 0 && top < innerHeight && right > 0 && left < innerWidth;

  /** @param {Element} element */
  function hasText(element) {
    const range = document.createRange();
    return [...element.childNodes, ...(element.shadowRoot?.childNodes ?? [])].some((node) => {
      if (node.nodeType !== node.TEXT_NODE || !node.nodeValue?.trim()) return false;
      range.selectNode(node);
      return isInFrame(range.getBoundingClientRect());
    });
  }

  /** @param {Element} element */
  function isGraphic(element) {
    if (element.matches("html, body") || !isInFrame(element.getBoundingClientRect())) return false;
    const { backgroundColor, backgroundImage, borderTopWidth } = getComputedStyle(element);
    const painted = backgroundColor !== "rgba(0, 0, 0, 0)" || backgroundImage !== "none" || borderTopWidth !== "0px";
    return painted || element.matches(GRAPHICS);
  }

  /** @param {string | null | undefined} text */
  const plain = (text) => (text ?? "").replace(/\s+/g, " ").trim().toLowerCase();

  /** What a person might call an element. @param {Element} element */
  function names(element) {
    const { labels, type, value } = /** @type {HTMLInputElement} */ (element);
    const attributes = ["aria-label", "placeholder", "title", "alt"].map((name) => element.getAttribute(name));
    const labelIds = element.getAttribute("aria-labelledby")?.split(" ") ?? [];
    const labelling = [...(labels ?? []), ...labelIds.map((id) => document.getElementById(id)), element];
    const caption = type === "button" || type === "submit" ? value : "";
    return [...attributes, ...labelling.map((label) => label?.textContent), caption].map(plain);
  }

  /** @param {string} name */
  function search(name) {
    const usable = [...elements()].filter((element) => isDrawn(element) && !element.matches(":disabled"));
    if (name.startsWith("css:"))
      return usable.find((element) => CSS.supports(`selector(${name.slice(4)})`) && element.matches(name.slice(4)));
    const wanted = plain(name);
    const named = usable.filter((element) => names(element).includes(wanted));
    const controls = named.filter((element) => element.matches(CONTROLS));
    const innermost = (/** @type {Element[]} */ list) =>
      list.find((element) => !list.some((other) => other !== element && element.contains(other)));
    return innermost(controls) ?? innermost(named);
  }

  const answers = {
    /** Answers after a pause and a frame, both of which stretch on a busy machine. */
    async tick() {
      await new Promise((resolve) => later(resolve, TICK_MS));
      await new Promise((resolve) => {
        nextFrame(resolve);
        later(resolve, 10 * TICK_MS);
      });
      const now = performance.now();
      for (const [id, due] of timers) if (due < now - TICK_MS) timers.delete(id);
      return { loaded: document.readyState === "complete", timers: [...timers].map(([id, due]) => [id, due - now]) };
    },

    shows() {
      const drawn = [...elements()].filter(isDrawn);
      if (drawn.some(isGraphic)) return "graphics";
      return drawn.some(hasText) ? "text" : "nothing";
    },

    text() {
      const all = [...elements()];
      const shadows = all.flatMap((element) => [...(element.shadowRoot?.children ?? [])]).filter(isDrawn);
      const fields = all.filter((element) => element.matches("input:not([type=checkbox], [type=radio]), textarea"));
      // biome-ignore lint/performance/useDomNodeTextContent: only what is rendered counts.
      const texts = [document.body, ...shadows].map((element) => /** @type {HTMLElement} */ (element)?.innerText);
      const values = fields.filter(isDrawn).map((field) => /** @type {HTMLInputElement} */ (field).value);
      return [...texts, ...values].join("\n");
    },

    traces() {
      const marked = [...elements()].flatMap((element) => element.getAttribute("data-casement-probe") ?? []);
      return { parsed: [...new Set([...marked, ...ran])], ran: [...ran], evaluated };
    },

    /** The middle of the element with this name, brought into view. @param {string} name */
    find(name) {
      found = search(name);
      found?.scrollIntoView({ block: "nearest", behavior: "instant" });
      const box = found?.getBoundingClientRect();
      return box && { x: box.x + box.width / 2, y: box.y + box.height / 2 };
    },

    isHovered: () => found?.matches(":hover") ?? false,
    isFocused: () => (found?.matches(":focus-within") ?? false) && document.hasFocus(),
    selectAll: () => document.execCommand("selectAll"),

    /** Tells DevTools which trial the errors of this document belong to. @param {string} trial */
    claim: (trial) => global.casementClaim(trial),
  };

  const { port1, port2 } = new MessageChannel();
  port1.onmessage = async ({ data: { id, question, argument } }) => {
    try {
      port1.postMessage({ id, answer: await answers[/** @type {keyof answers} */ (question)](argument) });
    } catch (error) {
      // This must not count as an error of the View's.
      port1.postMessage({ id, error: String(error) });
    }
  };
  top.postMessage({ casementWatch: location.pathname }, "*", [port2]);
})();
