// `casement check` as a command, on real servers. Its checks are tested one by one in crates/gate.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { sampleRepository } from "./demo-repository.js";
import { binary, example, expect, freePort, test, view, WEB } from "./harness/index.js";

const plan = (name: string) => path.join(WEB, `../examples/check/${name}.toml`);

/** Every process that the gate starts inherits `cwd`, and it keeps its temporary files there. */
function start(cwd: string, args: string[], env = {}) {
  fs.mkdirSync(`${cwd}/tmp`, { recursive: true });
  const child = spawn(binary("casement"), ["check", "--json", "report.json", ...args], {
    cwd,
    env: { PATH: process.env.PATH, HOME: cwd, TMPDIR: `${cwd}/tmp`, ...env },
  });
  const run = { child, output: "" };
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (data) => (run.output += data));
  const ended = once(child, "close").then(([code]) => {
    const file = `${cwd}/report.json`;
    const report = fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, "utf8")) : undefined;
    const ids = (status: string) => report.findings.filter((it) => it.status === status).map((it) => it.id);
    expect(fs.readdirSync(`${cwd}/tmp`), run.output).toEqual([]);
    expect(processesIn(cwd)).toEqual([]);
    return { code, output: run.output, report, ids };
  });
  return Object.assign(run, { ended });
}

const check = (...options: Parameters<typeof start>) => start(...options).ended;

const processesIn = (folder: string) =>
  fs.readdirSync("/proc").flatMap((pid) => {
    try {
      return fs.readlinkSync(`/proc/${pid}/cwd`) === folder ? fs.readFileSync(`/proc/${pid}/cmdline`, "utf8") : [];
    } catch {
      return [];
    }
  });

function fixture(cwd: string, spec: object) {
  fs.writeFileSync(`${cwd}/spec.json`, JSON.stringify(spec));
  return ["--", binary("fixture-mcp"), "spec.json"];
}

const PATIENT = ["--timeout", "60"];

test("the todo app passes its plan with no warning, and the reports open", async ({ folder, page }) => {
  const cwd = folder();
  const reports = ["--html", "out/report.html", "--junit", "out/junit.xml"];
  const app = ["--", binary("casement"), "demo", "todo", "--data-dir", "data"];
  const { code, output, report } = await check(cwd, [...PATIENT, "--plan", plan("todo"), ...reports, ...app]);
  expect([code, report.findings], output).toEqual([0, []]);
  // The list is empty when it opens, so the gate must not claim to have seen markup drawn as text.
  expect(report.untested).toEqual([{ subject: "show_todos", reason: expect.stringContaining("none of the markup") }]);

  await page.goto(`file://${cwd}/out/report.html`);
  await expect(page.getByText("✓ Passed")).toBeVisible();
  await expect(page.getByRole("img", { name: "show_todos: dark, narrow" })).toHaveJSProperty("naturalWidth", 380);
  const cases = await page.evaluate(
    (xml) => new DOMParser().parseFromString(xml, "text/xml").querySelectorAll("testsuite > testcase").length,
    fs.readFileSync(`${cwd}/out/junit.xml`, "utf8"),
  );
  expect(cases).toBe(report.checks.length + 1);
});

test("the change-risk app passes its plan with one waiver", async ({ folder }) => {
  const cwd = sampleRepository(folder()).folder;
  const app = ["--", binary("casement"), "demo", "change-risk", "--data-dir", "data"];
  const { code, output, ids } = await check(cwd, [
    ...PATIENT,
    "--deny-warnings",
    "--plan",
    plan("change-risk"),
    ...app,
  ]);
  expect([code, ids("waived")], output).toEqual([0, ["action.destructive-app-only:sign_off_change"]]);
});

test("an official example that polls passes", async ({ folder }) => {
  const { code, output, report } = await check(folder(), [...PATIENT, "--", ...example("system-monitor"), "--stdio"]);
  expect([code, report.withheld.map((call) => call.tool)], output).toEqual([0, ["poll-system-stats"]]);
});

test("the lock is written on a pass, and a difference from it exits with 1", async ({ folder }) => {
  const cwd = folder();
  const server = (destructiveHint: boolean) =>
    fixture(cwd, { tools: [{ name: "wipe", annotations: { destructiveHint } }] });
  const refused = await check(cwd, [...PATIENT, "--update-lock", "--deny-warnings", ...server(true)]);
  expect([refused.code, fs.existsSync(`${cwd}/casement.lock`)]).toEqual([1, false]);
  expect((await check(cwd, [...PATIENT, "--update-lock", ...server(true)])).code).toBe(0);
  expect((await check(cwd, [...PATIENT, "--lock", "casement.lock", ...server(true)])).code).toBe(0);
  const widened = await check(cwd, [...PATIENT, "--lock", "casement.lock", ...server(false)]);
  expect([widened.code, widened.ids("failed")]).toEqual([1, ["lock.widened:wipe", "lock.changed:wipe"]]);
});

test("a mistake in the plan names its file, line and key", async ({ folder }) => {
  const cwd = folder();
  for (const [text, message] of [
    ["\ufeff[tools]\r\n\r\nwpie.allow = true\r\n", 'plan.toml:3: tools.wpie: the server has no tool "wpie"'],
    [
      "[[scenarios]]\nname = 'a'\nopen = 'b'\nsteps = [\n{ click = 'c' },\n{ type = 'd' }]",
      "plan.toml:6: scenarios[0].steps[1]: ",
    ],
  ]) {
    fs.writeFileSync(`${cwd}/plan.toml`, text);
    const { code, output } = await check(cwd, [
      ...PATIENT,
      "--plan",
      "plan.toml",
      ...fixture(cwd, { tools: [{ name: "wipe" }] }),
    ]);
    expect([code, output]).toEqual([2, expect.stringContaining(message)]);
  }
});

test("what cannot be checked exits with 2 and the reason, and leaves nothing behind", async ({ folder }) => {
  const cwd = folder();
  const expectUnfinished = async (reason: string, args: string[], env = {}) => {
    const { code, output, report } = await check(cwd, args, env);
    expect([code, report.outcome, output]).toEqual([2, "unfinished", expect.stringContaining(reason)]);
  };
  const app = {
    tools: [{ name: "show", _meta: { ui: { resourceUri: "ui://a" } } }],
    resources: [{ uri: "ui://a", text: "<p>" }],
    linger: true,
  };
  await expectUnfinished("There is no browser at", fixture(cwd, app), { CASEMENT_BROWSER: `${cwd}/chrome` });
  await expectUnfinished("The browser did not start", [...PATIENT, "--browser", "false", ...fixture(cwd, app)]);
  await expectUnfinished("cannot be reached", [...PATIENT, `http://127.0.0.1:${await freePort()}/mcp`]);
  await expectUnfinished("no database", [...PATIENT, "--", "sh", "-c", "echo no database >&2; exit 3"]);
  await expectUnfinished("raise `--timeout`", ["--timeout", "1", "--", "sh", "-c", "sleep 600 & wait"]);
  const hanging = { ...app, tools: [{ ...app.tools[0], reply: { hang: true } }] };
  await expectUnfinished("raise `--timeout`", ["--timeout", "2", ...fixture(cwd, hanging)]);

  const run = start(cwd, [...PATIENT, ...fixture(cwd, app)]);
  await expect.poll(() => run.output, { timeout: 60_000 }).toContain("Browser");
  expect(processesIn(cwd).join()).toContain("--headless");
  run.child.kill("SIGTERM");
  expect(await run.ended).toMatchObject({ code: 2, report: { reason: "The gate was interrupted." } });
});

test("a host renders the template that the gate locked, and no other", async ({ folder, serve, page }) => {
  const cwd = folder();
  const app = [binary("casement"), "demo", "todo", "--data-dir", "data"];
  const { code, output } = await check(cwd, [...PATIENT, "--update-lock", "--", ...app]);
  expect(code, output).toBe(0);
  const lock = `${cwd}/casement.lock`;
  const toml = `[plugins.todo]\ncommand = ${JSON.stringify(app)}\nlock = ${JSON.stringify(lock)}`;
  const open = async () => {
    const host = await serve({ toml });
    await host.open(page, `/c/${(await host.run("todo", "show_todos")).ConversationId}`);
  };
  await open();
  await expect(view(page).getByRole("button", { name: "Add" })).toBeVisible();

  fs.writeFileSync(lock, fs.readFileSync(lock, "utf8").replace(/[0-9a-f]{64}/, "0".repeat(64)));
  await open();
  await expect(page.getByText("not the one in the lock")).toBeVisible();
});
