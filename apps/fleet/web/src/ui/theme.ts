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
