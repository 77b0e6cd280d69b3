import { css, html, nothing, svg } from "lit";
import { property, state } from "lit/decorators.js";
import type { Schema } from "../client/index.js";
import { define } from "../ui/element.js";
import { duration, toMinute } from "./format.js";
import { Remote } from "./remote.js";
import { options, Section } from "./section.js";
import { sectionStyles } from "./styles.js";

type Point = Schema<"AuditPoint">;
type Measure = "Calls" | "Refusals" | "MeanMs";

const RANGES = {
  hour: { steps: 60, minutes: 1 },
  day: { steps: 48, minutes: 30 },
  week: { steps: 56, minutes: 180 },
  month: { steps: 60, minutes: 720 },
};
type Range = keyof typeof RANGES;

function total(points: Point[], measure: Measure): number | undefined {
  const sum = (of: (point: Point) => number) => points.reduce((sum, point) => sum + of(point), 0);
  if (measure !== "MeanMs") return sum((point) => point[measure]);
  const timed = sum(({ Calls, MeanMs }) => (MeanMs == null ? 0 : Calls));
  return timed ? sum(({ Calls, MeanMs }) => Calls * (MeanMs ?? 0)) / timed : undefined;
}

/** Calls, refusals and latency over time, each on its own scale, since refusals are few beside calls. */
export class Chart extends Section {
  /** Called with the start and the end of a step that was clicked. */
  @property({ attribute: false }) onPick!: (since: number, until: number) => void;

  @state() private range: Range = "day";
  @state() private now = Date.now();
  /** The step that the pointer or the keyboard is on. */
  @state() private step?: number;

  #series = new Remote(this, "DescribeAuditSeries", () => ({
    Since: this.#timeOf(0),
    StepMinutes: RANGES[this.range].minutes,
  }));

  refresh(): void {
    this.now = Date.now();
    this.#series.refresh();
  }

  /** Steps begin on round local times, and the last one holds the present. */
  #timeOf(step: number): number {
    const { steps, minutes } = RANGES[this.range];
    const width = minutes * 60_000;
    const intoLastStep = (this.now - new Date(this.now).getTimezoneOffset() * 60_000) % width;
    return this.now - intoLastStep - (steps - 1 - step) * width;
  }

  #onRange(event: Event): void {
    this.range = (event.target as HTMLSelectElement).value as Range;
    this.now = Date.now();
  }

  #moveTo(step?: number): void {
    this.step = step && Math.max(0, Math.min(step, RANGES[this.range].steps - 1));
  }

  #onPointer(event: PointerEvent): void {
    const { left, width } = (event.currentTarget as Element).getBoundingClientRect();
    this.#moveTo(Math.floor(((event.clientX - left) / width) * RANGES[this.range].steps));
  }

  #onKey(event: KeyboardEvent): void {
    const last = RANGES[this.range].steps - 1;
    const step = this.step ?? last;
    const target = { ArrowLeft: step - 1, ArrowRight: step + 1, Home: 0, End: last, Enter: step }[event.key];
    if (target === undefined) return;
    event.preventDefault();
    this.#moveTo(target);
    if (event.key === "Enter") this.#pick();
  }

  #pick(): void {
    if (this.step !== undefined) this.onPick(this.#timeOf(this.step), this.#timeOf(this.step + 1));
  }

  #period(): string {
    const { step, locale } = this;
    return step === undefined
      ? ""
      : `${toMinute(locale, this.#timeOf(step))} – ${toMinute(locale, this.#timeOf(step + 1))}`;
  }

  #plot(measure: Measure, points?: Point[]) {
    const { t, locale, step } = this;
    const { steps, minutes } = RANGES[this.range];
    const stepOf = ({ Time }: Point) => (Time - this.#timeOf(0)) / (minutes * 60_000);
    const counted = points?.filter((point) => step === undefined || stepOf(point) === step);
    const value = counted && total(counted, measure);
    const words =
      value === undefined ? "–" : measure === "MeanMs" ? duration(locale, value) : value.toLocaleString(locale);
    const peak = Math.max(...(points ?? []).map((point) => point[measure] ?? 0));
    const bar = (point: Point) => {
      if (!point[measure]) return nothing;
      const height = Math.max(4, (point[measure] / peak) * 100);
      return svg`<rect x=${stepOf(point) + 0.14} y=${100 - height} width="0.72" height=${height} />`;
    };
    return html`<figure class=${measure}>
      <figcaption><span class="muted small">${t.measures[measure]}</span> <strong>${words}</strong></figcaption>
      <div role="slider" tabindex="0" title=${t.pickStep} aria-label=${t.measures[measure]} aria-valuemin="0" aria-valuemax=${steps - 1}
        aria-valuenow=${step ?? steps - 1} aria-valuetext="${words} ${this.#period() || t.ranges[this.range]}"
        @pointerdown=${this.#onPointer} @pointermove=${this.#onPointer} @keydown=${this.#onKey} @click=${this.#pick}
        @mouseleave=${() => this.#moveTo()} @blur=${() => this.#moveTo()}>
        <svg viewBox="0 0 ${steps} 100" preserveAspectRatio="none" aria-hidden="true">
          ${step === undefined ? nothing : svg`<rect class="cursor" x=${step} width="1" height="100" />`}
          ${points?.map(bar)}
        </svg>
      </div>
      <div class="axis muted"><span>${toMinute(locale, this.#timeOf(0))}</span><span>${t.now}</span></div>
    </figure>`;
  }

  protected override render() {
    const { t } = this;
    const { reply, error } = this.#series;
    return html`<section class="card padded" aria-labelledby="title">
      <div class="line">
        <h2 id="title">${t.allCalls}</h2>
        <span class="muted small period">${this.#period()}</span>
        <select class="field end small" aria-label=${t.period} @change=${this.#onRange}>${options(Object.entries(t.ranges), this.range)}</select>
      </div>
      ${error ? this.#series.show(t, () => nothing) : nothing}
      <div class="plots">${(["Calls", "Refusals", "MeanMs"] as const).map((measure) => this.#plot(measure, reply?.PointList))}</div>
    </section>`;
  }

  static override styles = [
    sectionStyles,
    css`
      .padded { gap: 4px; padding-block: 10px; }
      .line { flex-wrap: nowrap; }
      h2 { flex: none; }
      .period { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
      select.field { flex: none; width: auto; min-height: 30px; padding-block: 0; font-size: 0.87em; }
      .plots { display: grid; grid-template-columns: repeat(3, minmax(0, 1fr)); gap: 10px 28px; }
      figure { margin: 0; fill: var(--accent); }
      .Refusals { fill: var(--danger); }
      .MeanMs { fill: var(--muted); }
      figcaption { display: flex; align-items: baseline; justify-content: space-between; }
      strong { font-size: 1.25em; font-weight: 600; font-variant-numeric: tabular-nums; letter-spacing: -0.01em; }
      [role="slider"] { margin-top: 4px; border-bottom: 1px solid var(--border); cursor: pointer; }
      svg { display: block; width: 100%; height: 56px; }
      .cursor { fill: var(--border); }
      .axis { display: flex; justify-content: space-between; margin-top: 2px; font-size: 12px; }
      @media (width < 640px) {
        .plots { grid-template-columns: minmax(0, 1fr); }
        svg { height: 32px; }
        figure:not(:last-child) .axis { display: none; }
      }
    `,
  ];
}

define("casement-chart", Chart);
