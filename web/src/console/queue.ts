import { css, html, nothing } from "lit";
import { property, query, state } from "lit/decorators.js";
import { repeat } from "lit/directives/repeat.js";
import { errorNote } from "../chat/notes.js";
import type { CasementError, Schema } from "../client/index.js";
import { ARMING_MS, approvalText } from "../ui/approvals.js";
import { clipped } from "../ui/clipped.js";
import { define } from "../ui/element.js";
import { indentJson, revealInvisible } from "../ui/json.js";
import { toMinute } from "./format.js";
import { SHIELD } from "./icons.js";
import { always, type Remote } from "./remote.js";
import { badge, empty, heading, Section } from "./section.js";
import { sectionStyles } from "./styles.js";

type Approval = Schema<"Approval">;

/** The calls that wait for this person's decision, oldest first. */
class Queue extends Section {
  @property(always) list!: Remote<"DescribeApprovalList">;

  @state() private armed = false;
  @state() private deciding = false;
  @state() private outcome = "";
  @state() private error = "";
  @query(".outcome") private status?: HTMLElement;

  #shown = "";
  #arming?: number;
  /** The list is polled without arguments, which can be megabytes. Each call is read whole once, and shown from then on. */
  #whole = new Map<string, Approval | undefined>();

  get #readable(): Approval[] {
    return this.list.reply?.ApprovalList.flatMap(({ ApprovalId }) => this.#whole.get(ApprovalId) ?? []) ?? [];
  }

  #readNewCalls(): void {
    const ids = new Set(this.list.reply?.ApprovalList.map(({ ApprovalId }) => ApprovalId));
    for (const id of this.#whole.keys()) if (!ids.has(id)) this.#whole.delete(id);
    for (const id of ids) if (!this.#whole.has(id)) this.#read(id);
  }

  async #read(ApprovalId: string): Promise<void> {
    this.#whole.set(ApprovalId, undefined);
    try {
      const { ApprovalList } = await this.client.call("DescribeApprovalList", { ApprovalId });
      this.#whole.set(ApprovalId, ApprovalList[0]);
      this.requestUpdate();
    } catch {
      // The next poll tries again, and shows the error if it lasts.
      this.#whole.delete(ApprovalId);
    }
  }

  /** When a call leaves the list another moves under the pointer, and a click meant for the first must not answer it. */
  protected override willUpdate(): void {
    this.#readNewCalls();
    const ids = this.#readable.map(({ ApprovalId }) => ApprovalId).join();
    const onlyAdded = this.#shown && ids.startsWith(this.#shown);
    this.#shown = ids;
    if (onlyAdded || !ids) return;
    this.armed = false;
    clearTimeout(this.#arming);
    this.#arming = setTimeout(() => {
      this.armed = true;
    }, ARMING_MS);
  }

  async #decide({ ApprovalId, Title, User }: Approval, decision: Schema<"Decision">): Promise<void> {
    const { t } = this;
    // The focus leaves the button, so that a held key answers nothing more.
    this.status?.focus({ preventScroll: true });
    this.deciding = true;
    let [outcome, error] = [t.resolved[decision](Title, User), ""];
    try {
      await this.client.call("ResolveApproval", { ApprovalId, Decision: decision });
    } catch (thrown) {
      const { code, message } = thrown as CasementError;
      [outcome, error] = code === "ResourceNotFound" ? [t.settledElsewhere(Title), ""] : ["", message];
    }
    await this.list.refresh();
    this.deciding = false;
    this.outcome = outcome;
    this.error = error;
  }

  #approval(approval: Approval) {
    const { t, locale } = this;
    const words = approvalText(locale);
    const id = `title-${approval.ApprovalId}`;
    const answer = (decision: Schema<"Decision">, look: string) =>
      html`<button class="button ${look}" aria-describedby=${id} ?disabled=${!this.armed || this.deciding}
        @click=${() => this.#decide(approval, decision)}>${words[decision]}</button>`;
    return html`<article class="card padded" aria-labelledby=${id}>
      <div>
        <div class="line"><h2 id=${id}>${revealInvisible(approval.Title)}</h2>${approval.SecondPerson ? badge(t.rules.second_person, "warn") : nothing}</div>
        <p class="muted small">${words[approval.Reason]}</p>
      </div>
      <dl class="small">
        <div><dt>${t.fields.User}</dt><dd>${approval.User}</dd></div>
        <div><dt>${t.fields.Origin}</dt><dd>${t.words.Origin[approval.Origin]}</dd></div>
        <div><dt>${t.fields.ToolName}</dt><dd><code>${approval.PluginId} / ${approval.ToolName}</code></dd></div>
        <div><dt>${t.expires}</dt><dd>${toMinute(locale, approval.ExpireTime)}</dd></div>
      </dl>
      ${clipped(approval.Arguments, indentJson, locale)}
      <div class="actions">${answer("deny", "end")}${answer("approve", "primary")}</div>
    </article>`;
  }

  protected override render() {
    const { t } = this;
    const cards = (approvals: Approval[]) =>
      repeat(
        approvals,
        ({ ApprovalId }) => ApprovalId,
        (approval) => this.#approval(approval),
      );
    return html`${heading(t.pages.approvals, t.approvalsLead)}
      <p class="outcome" role="status" tabindex="-1">${this.outcome || nothing}</p>
      ${this.error ? errorNote(this.error) : nothing}
      ${this.list.show(t, ({ ApprovalList }) => (ApprovalList.length ? cards(this.#readable) : empty(SHIELD, t.noApprovals, t.noApprovalsHint)))}`;
  }

  static override styles = [
    sectionStyles,
    css`
      h2 { font-size: 1.08em; }
      dl { display: flex; flex-wrap: wrap; gap: 6px 32px; margin: 0; }
      dt { color: var(--muted); }
      dd { margin: 0; font-weight: 500; }
      dd code { font-size: 0.95em; }
    `,
  ];
}

define("casement-queue", Queue);
