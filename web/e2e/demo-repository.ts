import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

export const lines = (count: number) => Array.from({ length: count }, (_, n) => `line ${n}\n`).join("");

/** A git repository whose latest commit is risky, and whose first is not. */
export function sampleRepository(folder: string) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: os.devNull, GIT_CONFIG_NOSYSTEM: "1" };
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  const git = (...args: string[]) =>
    execFileSync("git", [...identity, ...args], { cwd: folder, env, encoding: "utf8", stdio: "pipe" }).trim();

  function commit(subject: string, files: Record<string, string>) {
    for (const [name, content] of Object.entries(files)) {
      fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
      fs.writeFileSync(path.join(folder, name), content);
    }
    git("add", ".");
    git("commit", "--allow-empty", "-m", subject);
    return git("rev-parse", "HEAD");
  }

  git("init", "--initial-branch=main");
  commit("Add a README", { "README.md": lines(3) });
  const head = commit("Split <b>invoices</b>", {
    "src/发票.rs": lines(230),
    "migrations/1_invoices.sql": lines(20),
    "tests/invoices.rs": lines(50),
    "Cargo.toml": lines(2),
  });
  return { folder, head, git, commit };
}
