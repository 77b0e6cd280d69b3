import { expect, heard, running, test } from "./view/fixture.js";
import { raw } from "./view/html.js";

/** The first part of the path of each frame that is on a View's origin. */
const viewFrames = (page) =>
  page.frames().flatMap((frame) => /^http:\/\/v\w+\.localhost:\d+\/(\w+)/.exec(frame.url())?.[1] ?? []);

test("the launcher's spare frame runs no app code, and becomes the View", async ({ page, stage }) => {
  const { host, app } = await stage();
  const loads = [];
  page.on("request", (request) => loads.push(...(/\/(proxy|view)\//.exec(request.url())?.slice(1) ?? [])));
  await host.open(page);
  await expect.poll(() => viewFrames(page)).toEqual(["blank"]);
  expect(app.received()).toEqual([]);
  await page.getByRole("button", { name: "Probe" }).click();
  await running(page);
  expect(await heard(page, "tool-input")).toEqual([{ arguments: {} }]);
  expect(loads).toEqual(["proxy", "view"]);
});

for (const declares of [false, true]) {
  test(`a launch that is denied leaves no View running: ${declares ? "with" : "without"} a domain`, async ({
    page,
    stage,
    site,
  }) => {
    const listener = await site();
    const ui = declares ? { csp: { connectDomains: [listener.url] } } : {};
    const { host, app } = await stage({
      html: raw(`fetch("${listener.url}"); connect()`),
      ui,
      toml: 'approval = "ask"',
    });
    await host.open(page);
    await expect.poll(() => viewFrames(page)).toEqual(["blank"]);
    await page.getByRole("button", { name: "Probe" }).click();
    await expect(page.getByRole("button", { name: "Approve" })).toBeEnabled();
    expect(viewFrames(page)).not.toContain("view");
    await page.getByRole("button", { name: "Deny" }).click();
    await expect(page.getByRole("alertdialog")).toBeHidden();
    expect([listener.requests, app.received()]).toEqual([[], []]);
  });
}
