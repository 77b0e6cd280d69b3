import type { McpUiStyles } from "@modelcontextprotocol/ext-apps";

/** Every standard style variable, worked out from the tokens in effect at `probe`, so that Views follow the branding. */
export function styleVariables(probe: HTMLElement): McpUiStyles {
  const style = getComputedStyle(probe);
  const color = (token: string) => {
    probe.style.color = `var(--${token})`;
    return style.color;
  };
  const fade = (value: string, percent: number) => `color-mix(in srgb, ${value} ${percent}%, transparent)`;
  const variables: Record<string, string> = {};
  const set = (pattern: string, values: Record<string, string | number>, unit = "") => {
    for (const key in values) variables[`--${pattern.replace("*", key)}`] = values[key] + unit;
  };

  const [bg, surface, text, muted, border] = [
    color("bg"),
    color("surface"),
    color("text"),
    color("muted"),
    color("border"),
  ];
  const status = {
    info: color("accent"),
    danger: color("danger"),
    success: color("success"),
    warning: color("warning"),
  };
  const tinted = (percent: number) =>
    Object.fromEntries(Object.entries(status).map(([name, value]) => [name, fade(value, percent)]));
  const quiet = { inverse: text, ghost: "transparent", disabled: fade(border, 50) };
  set("color-background-*", { primary: bg, secondary: surface, tertiary: border, ...quiet, ...tinted(12) });
  set("color-border-*", {
    primary: border,
    secondary: fade(border, 75),
    tertiary: fade(border, 50),
    ...quiet,
    ...tinted(50),
  });
  set("color-text-*", {
    primary: text,
    secondary: muted,
    tertiary: fade(muted, 85),
    inverse: bg,
    ghost: fade(muted, 70),
    disabled: fade(muted, 50),
    ...status,
  });
  set("color-ring-*", { primary: status.info, secondary: muted, inverse: bg, ...status });

  set("font-*", { sans: style.getPropertyValue("--font"), mono: style.getPropertyValue("--mono") });
  set("font-weight-*", { normal: 400, medium: 500, semibold: 600, bold: 700 });
  set("font-text-*-size", { xs: 12, sm: 14, md: 16, lg: 18 }, "px");
  set("font-text-*-line-height", { xs: 1.4, sm: 1.45, md: 1.5, lg: 1.5 });
  set("font-heading-*-size", { xs: 12, sm: 14, md: 16, lg: 20, xl: 24, "2xl": 28, "3xl": 36 }, "px");
  set("font-heading-*-line-height", { xs: 1.4, sm: 1.4, md: 1.4, lg: 1.3, xl: 1.25, "2xl": 1.2, "3xl": 1.1 });
  set("border-*", { "width-regular": 1 }, "px");
  set("border-radius-*", { xs: 4, sm: 6, md: 8, lg: 10, xl: 12, full: 9999 }, "px");
  set("shadow-*", { hairline: "0 0 0 1px", sm: "0 1px 3px", md: "0 4px 8px", lg: "0 10px 24px" }, " #0000001a");
  return variables as McpUiStyles;
}
