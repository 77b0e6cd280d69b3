// Times are taken inside the browser and sent out through its console, so that nothing polls while the clock runs.
import { setTimeout as sleep } from "node:timers/promises";
import type { Browser, Page } from "@playwright/test";

export const ROUNDS = Number(process.env.ROUNDS ?? 5);
/** A person takes at least this long to find a button on a page that has just appeared. */
export const glance = () => sleep(700);
export const now = () => performance.timeOrigin + performance.now();
export const median = (values: number[]) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/**
 * Runs in every frame of every host. `click` is a click anywhere. In a View, `painted` is the end of the first frame after
 * it has read its tool's result, and `changed` is the first change to its text after a click.
 */
function instrument() {
  const { debug } = console;
  const stamp = (name: string) => debug(`stopwatch ${name} ${performance.timeOrigin + performance.now()}`);
  const isView = () => window !== top && !frames.length;
  const onClick = () => {
    stamp("click");
    if (!isView()) return;
    const changes = new MutationObserver(() => {
      changes.disconnect();
      stamp("changed");
    });
    changes.observe(document, { childList: true, characterData: true, subtree: true });
  };
  addEventListener("click", onClick, true);
  // Some hosts write their Views with `document.open()`, which removes listeners but leaves a getter alone.
  const read = Object.getOwnPropertyDescriptor(MessageEvent.prototype, "data").get;
  let seen = false;
  Object.defineProperty(MessageEvent.prototype, "data", {
    get() {
      const data = read.call(this);
      if (!seen && data?.method === "ui/notifications/tool-result" && isView()) {
        seen = true;
        addEventListener("click", onClick, true);
        requestAnimationFrame(() => setTimeout(stamp, 0, "painted"));
      }
      return data;
    },
  });
}

/** The time of the next stamp with this name. */
export async function next(page: Page, name: "click" | "painted" | "changed") {
  const message = await page.waitForEvent("console", (message) => message.text().startsWith(`stopwatch ${name} `));
  return Number(message.text().split(" ")[2]);
}

/** Milliseconds from the click that `act` makes to the next stamp called `end`. */
export async function fromClick(page: Page, end: "painted" | "changed", act: () => Promise<unknown>) {
  const [clicked, ended] = await Promise.all([next(page, "click"), next(page, end), act()]);
  return ended - clicked;
}

/** Runs `measure` in a browser context that has no cache, storage or processes yet. */
export async function inFreshPage<Result>(browser: Browser, measure: (page: Page) => Promise<Result>) {
  const context = await browser.newContext({ viewport: { width: 1440, height: 900 } });
  await context.addInitScript(instrument);
  return measure(await context.newPage()).finally(() => context.close());
}

/** Prints the median of each measurement. They take turns, so that noise falls on all alike. */
export async function compare(
  title: string,
  measures: Record<string, (round: number) => Promise<number>>,
  { unit = "ms", rounds = ROUNDS } = {},
) {
  const samples = Object.keys(measures).map((): number[] => []);
  for (let round = 0; round < rounds; round++)
    for (const [index, measure] of Object.values(measures).entries()) samples[index].push(await measure(round));
  const figures = Object.keys(measures).map((name, index) => `${name} ${median(samples[index]).toFixed(1)} ${unit}`);
  console.log(`${title}: ${figures.join(", ")}`);
}
