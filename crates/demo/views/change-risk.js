import { fill, find, stamp, View } from "./shared.js";

/**
 * @typedef {object} Report
 * @property {string} changeId
 * @property {string} subject
 * @property {string} author
 * @property {string} date
 * @property {number} score
 * @property {keyof typeof LEVELS} level
 * @property {{ name: string, points: number, max: number, detail: string }[]} factors
 * @property {number} fileCount
 * @property {number} added
 * @property {number} removed
 * @property {{ path: string, kind: string, added: number, removed: number }[]} files
 * @property {keyof typeof STATUSES} status
 * @property {{ action: keyof typeof ACTIONS, at: string, note: string, correlationId?: string }[]} history
 * @property {number} revision
 */

const LEVELS = { low: "Low risk", medium: "Medium risk", high: "High risk" };
const STATUSES = { open: "Open", held: "On hold", "signed-off": "Signed off" };
const ACTIONS = {
  hold: { label: "Held", tone: "held" },
  release: { label: "Released", tone: "open" },
  "sign-off": { label: "Signed off", tone: "signed-off" },
};
const TABS = { factors: factorsTab, files: filesTab, history: historyTab };

const noteBox = /** @type {HTMLInputElement} */ (find("#note"));
const view = new View("change-risk", { tab: /** @type {keyof typeof TABS} */ ("factors") }, render);

/** @param {Report} report */
function render(report) {
  const { changeId, score, level, status } = report;
  const { rows, caption } = TABS[view.state.tab](report);
  fill({
    "#score": score,
    "#level": LEVELS[level],
    "#status": STATUSES[status],
    "#subject": report.subject,
    "#commit": changeId.slice(0, 12),
    "#byline": `${report.author} · ${new Date(report.date).toLocaleDateString(undefined, { dateStyle: "medium" })}`,
    "#caption": caption,
    "#hold": status === "held" ? "Release" : "Hold",
  });
  find("#rows").replaceChildren(...rows);
  find("header").dataset.tone = level;
  find("#status").dataset.tone = status;
  find("#gauge").setAttribute("aria-label", `Risk score: ${score} of 100`);
  find("#arc").setAttribute("stroke-dasharray", `${score} 100`);
  find("#actions").hidden = status === "signed-off";
  find("#sign-off").hidden = status === "held";

  // These send the commit's id, never the name that was asked for: a branch may have moved since.
  find("#refresh").onclick = () => view.call("refresh_change_risk", { changeId });
  find("#hold").onclick = () => decide(status === "held" ? "release_change" : "hold_change", changeId);
  find("#sign-off").onclick = () => decide("sign_off_change", changeId);
}

/** @param {Report} report */
function factorsTab({ factors }) {
  const rows = factors.map(({ name, points, max, detail }) => {
    const row = stamp("#factor", { ".name": name, ".detail": detail, ".figure": `${points} / ${max}` });
    const share = points / max;
    row.dataset.tone = share < 1 / 3 ? "low" : share < 2 / 3 ? "medium" : "high";
    setWidth(find(".points", row), share);
    return row;
  });
  return { rows, caption: "A rule of thumb from paths and line counts: medium from 25 points, high from 50." };
}

/** @param {Report} report */
function filesTab(report) {
  const { files, fileCount } = report;
  const largest = Math.max(1, ...files.map((file) => file.added + file.removed));
  const rows = files.map(({ path, kind, added, removed }) => {
    const row = stamp("#file", { code: path, ".detail": kind, ".figure": `+${added} −${removed}` });
    setWidth(find(".added", row), added / largest);
    setWidth(find(".removed", row), removed / largest);
    return row;
  });
  const listed = files.length < fileCount ? `The ${files.length} largest of ${fileCount} files. ` : "";
  return { rows, caption: `${listed}Lines in all: ${report.added} added, ${report.removed} removed.` };
}

/** @param {Report} report */
function historyTab({ history }) {
  const rows = history.map(({ action, at, note, correlationId }) => {
    const time = new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
    const audit = correlationId ? `Audit record ${correlationId}` : "";
    const row = stamp("#decision", { ".name": ACTIONS[action].label, time, ".note": note, code: audit });
    row.dataset.tone = ACTIONS[action].tone;
    return row;
  });
  const rule = "A hold can be released; signing off is final.";
  return { rows, caption: rows.length > 0 ? rule : `No decisions yet. ${rule}` };
}

/**
 * @param {string} tool
 * @param {string} changeId
 */
async function decide(tool, changeId) {
  const actions = find("#actions");
  if (actions.getAttribute("aria-busy") === "true") return;
  actions.setAttribute("aria-busy", "true");
  const note = noteBox.value.trim();
  if (await view.call(tool, { changeId, ...(note && { note }) })) noteBox.value = "";
  actions.removeAttribute("aria-busy");
}

/**
 * @param {HTMLElement} bar
 * @param {number} share
 */
function setWidth(bar, share) {
  bar.style.width = `${share * 100}%`;
}

await view.connect();
view.bindChoice("tab");
