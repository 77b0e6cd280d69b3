import { beforeEach, expect, test, vi } from "vitest";
import { Height } from "./height.js";

beforeEach(() => {
  vi.useFakeTimers();
});

/** Runs a View that reports `measure(frame height)` after every resize, and returns the heights that its frame took. */
function settle(measure) {
  const heights = [];
  const height = new Height(
    50,
    () => 600,
    (next) => heights.push(Math.min(next, 600)),
  );
  for (let seen = 0, rounds = 0; seen !== (heights.at(-1) ?? 50) && rounds < 1000; rounds++) {
    seen = heights.at(-1) ?? 50;
    height.report(measure(seen));
  }
  vi.runAllTimers();
  return heights;
}

test.each([
  ["100vh plus padding", (frame) => frame + 32, 400],
  ["100vh alone", (frame) => frame, 400],
  ["content that happens to be as high as a new frame", () => 50, 50],
  ["a minimum of 100vh around content", (frame) => Math.max(frame, 200), 200],
  ["100vh plus a pixel", (frame) => frame + 1, 400],
  ["a minimum of 100vh plus padding around tall content", (frame) => Math.max(frame, 450) + 16, 482],
  ["content, then a pixel less than the frame", (frame) => (frame === 50 ? 300 : frame - 1), 300],
  ["content, then 20 pixels less than the frame", (frame) => (frame === 50 ? 500 : frame - 20), 480],
  ["half of the frame", (frame) => frame / 2, 50],
  ["content taller than the limit", () => 5000, 600],
])("%s settles at once", (_, measure, final) => {
  const heights = settle(measure);
  expect(heights.length).toBeLessThan(5);
  expect(heights.at(-1) ?? 50).toBe(final);
});

test("equal steps that come from content are all followed", () => {
  const height = new Height(
    50,
    () => 600,
    () => {},
  );
  for (const steps of [
    [100, 150, 200, 250, 300],
    [260, 220, 180, 140],
  ]) {
    for (const step of steps) {
      height.report(step);
      expect(Math.abs(height.current - step)).toBeLessThanOrEqual(1);
    }
    vi.runAllTimers();
    expect(height.current).toBe(steps.at(-1));
  }
});

test("a short View that repeats its height while the window is resized stays short", () => {
  const height = new Height(
    50,
    () => 600,
    () => expect.unreachable(),
  );
  for (let times = 0; times < 5; times++) height.report(30);
  expect(height.current).toBe(50);
});

test("a remembered height holds until the View has had its data", () => {
  const height = new Height(
    300,
    () => 600,
    () => {},
  );
  height.report(80);
  expect(height.current).toBe(300);
  height.release();
  height.report(280);
  expect(height.current).toBe(300);
  vi.runAllTimers();
  expect(height.current).toBe(280);
});
