import type { ComponentChildren } from "preact";
import logo from "../app/logo.svg";
import { common } from "../i18n/common.ts";
import { LANGUAGE_NAMES, LANGUAGES, language } from "../i18n/language.ts";
import { Select } from "./Field.tsx";
import { useTitle } from "./Page.tsx";

/** The frame of the pages that need no log-in. */
export function PublicPage({ title, children }: { title: string; children: ComponentChildren }) {
  useTitle(title);
  return (
    <main class="public-page">
      <div class="wordmark">
        <img src={logo} alt="" width={36} height={36} />
        Fleet
      </div>
      <div class="card">
        <h1>{title}</h1>
        {children}
      </div>
      <Select
        aria-label={common.language}
        value={language.value}
        options={LANGUAGES.map((value) => ({ value, label: LANGUAGE_NAMES[value] }))}
        onValue={(chosen) => {
          language.value = chosen;
        }}
      />
    </main>
  );
}
