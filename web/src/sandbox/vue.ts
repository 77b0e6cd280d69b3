/**
 * Vue reads `__v_*` flags from everything that it finds in reactive state, and an `App` kept in a `ref` leads it to
 * `window.parent`. That works where the parent shares the View's origin, and throws here. So a View that has loaded Vue
 * is given a parent that answers those flags and passes everything else on.
 */
export function shieldParentFromVue(real: Window) {
  function standIn() {
    const shield = new Proxy(
      {},
      {
        get(_, key) {
          if (String(key).startsWith("__v_")) return key === "__v_skip";
          return key === "postMessage" ? real.postMessage.bind(real) : Reflect.get(real, key);
        },
        set: (_, key, value) => Reflect.set(real, key, value),
      },
    );
    // The SDK takes only messages whose source is the parent that it was given.
    const source = Object.getOwnPropertyDescriptor(MessageEvent.prototype, "source")?.get;
    Object.defineProperty(MessageEvent.prototype, "source", {
      get() {
        const sender = source?.call(this);
        return sender === real ? shield : sender;
      },
    });
    return shield;
  }

  function settle(value: unknown) {
    Object.defineProperty(window, "parent", { value, writable: true });
    return value;
  }

  // The first read decides, so that a View never sees two different parents.
  Object.defineProperty(window, "parent", {
    get: () => settle("__VUE_INSTANCE_SETTERS__" in window ? standIn() : real),
    set: settle,
  });
}
