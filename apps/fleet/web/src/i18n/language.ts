import { computed, effect, signal } from "@preact/signals";

export const LANGUAGES = ["en", "ja", "zh"] as const;
export type Language = (typeof LANGUAGES)[number];

/** Each language's name, in itself. */
export const LANGUAGE_NAMES: Record<Language, string> = { en: "English", ja: "日本語", zh: "简体中文" };

function browserLanguage(): Language {
  const wanted = navigator.languages.map((tag) => LANGUAGES.find((known) => known === tag.split("-")[0]));
  return wanted.find(Boolean) ?? "en";
}

export const language = signal<Language>(browserLanguage());

/** For `Intl`. English follows the browser's region, so that days and months come in the familiar order. */
export const locale = computed(() => {
  const english = navigator.languages.find((tag) => /^en-[A-Z]{2}$/.test(tag)) ?? "en-GB";
  return { en: english, ja: "ja-JP", zh: "zh-CN" }[language.value];
});

effect(() => {
  document.documentElement.lang = language.value === "zh" ? "zh-Hans" : language.value;
});

type Translations = readonly [english: string, japanese: string, chinese: string];
type Entry = Translations | ((...values: never[]) => Translations);
type Words<Table> = {
  readonly [Key in keyof Table]: Table[Key] extends (...values: infer Values) => unknown ? (...values: Values) => string : string;
};

/**
 * Makes a feature's words. An entry is its three translations, or a function from values to them.
 * Read an entry while rendering, and not when a module loads: the component then follows a change of language.
 */
export function defineWords<Table extends Record<string, Entry>>(table: Table): Words<Table> {
  const pick = (translations: Translations) => translations[LANGUAGES.indexOf(language.value)];
  const words = {};
  for (const [key, entry] of Object.entries(table)) {
    const get = () => (typeof entry === "function" ? (...values: never[]) => pick(entry(...values)) : pick(entry));
    Object.defineProperty(words, key, { get, enumerable: true });
  }
  return words as Words<Table>;
}
