export const shortHash = (hash: string) => hash.slice(0, 12);

const formats = new Map<string, Intl.DateTimeFormat>();

/** Making a format costs far more than using it, and a table has a time in every row. */
function formatter(options: Intl.DateTimeFormatOptions) {
  return (locale: string, time: number) => {
    const key = JSON.stringify([locale, options]);
    const format = formats.get(key) ?? new Intl.DateTimeFormat(locale, { hourCycle: "h23", ...options });
    formats.set(key, format);
    return format.format(time);
  };
}

const MINUTE = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" } as const;

export const toMinute = formatter(MINUTE);
export const toSecond = formatter({ ...MINUTE, second: "2-digit" });
export const inFull = formatter({ dateStyle: "medium", timeStyle: "long" });

/** A time as a `datetime-local` field holds it. */
export function toField(time: number): string {
  const local = new Date(time - new Date(time).getTimezoneOffset() * 60_000);
  return local.toJSON()?.slice(0, 16) ?? "";
}

const amount = (locale: string, value: number) =>
  value.toLocaleString(locale, { maximumFractionDigits: value < 10 ? 1 : 0 });

export const duration = (locale: string, ms: number) =>
  ms < 1000 ? `${amount(locale, ms)} ms` : `${amount(locale, ms / 1000)} s`;

export const size = (locale: string, bytes: number) =>
  bytes < 1000 ? `${bytes} B` : `${amount(locale, bytes / 1000)} kB`;
