import { recall, remember } from "../ui/storage.js";

const START_HEIGHT = 50;
/** What a View gets if its height only ever mirrors its frame's. */
const VIEWPORT_HEIGHT = 400;
const SETTLE_MS = 500;

const keyOf = (threadId: string) => `casement-height:${threadId}`;

export const recallHeight = (threadId: string) => Number(recall("sessionStorage", keyOf(threadId))) || START_HEIGHT;
export const rememberHeight = (threadId: string, height: number) =>
  remember("sessionStorage", keyOf(threadId), `${height}`);

/**
 * Turns the heights that a View reports into the height of its frame.
 *
 * A View sized by its viewport (`100vh` plus padding) answers every resize with the same difference, for ever. So does one
 * that gains equal rows. Overshooting by a pixel tells them apart: only the first takes that pixel over.
 */
export class Height {
  reported = 0;
  private difference = 0;
  private beforeRun = 0;
  private state: "following" | "probing" | "mirroring" = "following";
  private timer?: ReturnType<typeof setTimeout>;
  /** A View that is shown again starts out empty; following it down and up would move the conversation. */
  private floor: number;

  constructor(
    public current: number,
    private readonly max: () => number,
    private readonly apply: (height: number) => void,
  ) {
    this.floor = current;
  }

  /** The View has had its data, and from now on may be shorter than it was remembered. */
  release() {
    setTimeout(() => {
      const held = this.current === this.floor;
      this.floor = START_HEIGHT;
      if (held && this.reported && this.state === "following") this.set(this.reported);
    }, SETTLE_MS);
  }

  report(height: number) {
    const shrink = this.reported - height;
    const difference = height - Math.min(this.current, this.max());
    this.reported = height;
    // A change of width repeats the height, and rounding makes some Views lose a pixel with every report.
    if (shrink >= 0 && shrink <= 2) return;
    clearTimeout(this.timer);
    const repeated = difference === this.difference;
    this.difference = difference;
    // Reporting the frame's own height is normal, except as the first report: that is `100vh` alone.
    if (!repeated || (!difference && this.state === "following" && height !== START_HEIGHT)) {
      this.state = "following";
      this.beforeRun = height;
      this.set(height);
    } else if (this.state === "following") {
      this.state = "probing";
      this.set(height + (Math.sign(difference) || 1));
      this.timer = setTimeout(() => {
        this.state = "following";
        this.set(height);
      }, SETTLE_MS);
    } else if (this.state === "probing") {
      this.state = "mirroring";
      this.set(Math.max(this.beforeRun, VIEWPORT_HEIGHT));
    }
  }

  private set(height: number) {
    const next = Math.max(height, this.floor);
    if (next === this.current) return;
    this.current = next;
    this.apply(next);
  }
}
