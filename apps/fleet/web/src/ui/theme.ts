import { signal } from "@preact/signals";

function mediaSignal(query: string) {
  const media = matchMedia(query);
  const matches = signal(media.matches);
  media.addEventListener("change", () => {
    matches.value = media.matches;
  });
  return matches;
}

export const isDark = mediaSignal("screen and (prefers-color-scheme: dark)");
export const isPhone = mediaSignal("(width < 720px)");
export const isWide = mediaSignal("(width >= 1280px)");

const tokens = new Map<string, string>();

/** The value of one of tokens.css, for a canvas. */
export function token(name: string): string {
  const key = `${isDark.value} ${name}`;
  const value = tokens.get(key) ?? getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
  tokens.set(key, value);
  return value;
}

const palette = new OffscreenCanvas(1, 1).getContext("2d") as OffscreenCanvasRenderingContext2D;

/** One of the colours of tokens.css, made translucent. */
export function tint(name: string, opacity: number): string {
  // The build shortens colours, and a canvas gives them back as #rrggbb.
  palette.fillStyle = token(name);
  return (
    palette.fillStyle +
    Math.round(opacity * 255)
      .toString(16)
      .padStart(2, "0")
  );
}
