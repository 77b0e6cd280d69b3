/**
 * In a dark page, browsers paint white behind a frame that declares no colour scheme. Declaring one for the View makes it
 * transparent, but also turns its default text white, so that is done only while its text stays readable.
 */

const SAMPLE = 300;

/** Whether a colour is light, or undefined if it is mostly transparent. */
function isLight(color: string): boolean | undefined {
  const [first = 0, green = 0, blue = 0, alpha = 1] = color.match(/[\d.]+/g)?.map(Number) ?? [];
  if (color.startsWith("rgb")) return alpha < 0.5 ? undefined : first * 0.3 + green * 0.59 + blue * 0.11 > 110;
  // `oklch()`, `oklab()` and `color()` start with a value from 0 to 1; `lab()` and `lch()` from 0 to 100.
  return alpha < 0.5 ? undefined : first > (color.startsWith("l") ? 50 : 0.5);
}

function onLight(element: Element | null): boolean {
  return !!element && (isLight(getComputedStyle(element).backgroundColor) ?? onLight(element.parentElement));
}

function isUnreadable(element: Element): boolean {
  const hasText = [...element.childNodes].some((node) => node instanceof Text && node.data.trim());
  if (!hasText || !element.checkVisibility() || element.closest("button")) return false;
  return isLight(getComputedStyle(element).color) === onLight(element);
}

export function blendIntoDarkPage() {
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const meta = Object.assign(document.createElement("meta"), { name: "color-scheme", content: "light dark" });
  const decide = () => {
    meta.remove();
    const declared = document.querySelector("meta[name=color-scheme]");
    if (!dark.matches || declared || getComputedStyle(document.documentElement).colorScheme !== "normal") return;
    document.head.append(meta);
    if ([...document.querySelectorAll("body, body *")].slice(0, SAMPLE).some(isUnreadable)) meta.remove();
  };
  dark.addEventListener("change", decide);
  new ResizeObserver(decide).observe(document.documentElement);
}
