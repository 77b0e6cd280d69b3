import { StyledElement } from "./element.js";

/** A person takes this little for no delay at all. */
const MAX_PAUSE_MS = 100;

/** Set while drawing is paused. */
export let pause: Promise<void> | undefined;

/** Draws what changes until `end` all at once. Each frame before it would take a core from the View that is starting. */
export function pauseDrawing(end: Promise<unknown>): void {
  pause ??= new Promise((resume) => {
    end.then(resume, resume);
    setTimeout(resume, MAX_PAUSE_MS);
  }).then(() => {
    pause = undefined;
  });
}

/** An element that is not drawn again during a pause, so its children get their properties late. */
export class PausableElement extends StyledElement {
  protected override scheduleUpdate() {
    return pause ? pause.then(() => super.scheduleUpdate()) : super.scheduleUpdate();
  }
}
