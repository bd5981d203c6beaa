import { common } from "../i18n/common.ts";
import { LANGUAGE_NAMES, type Language } from "../i18n/language.ts";
import { SelectField } from "./Field.tsx";
import { optionsOf } from "./options.ts";

export function LanguageField(props: { value: Language; onValue: (value: Language) => void }) {
  return <SelectField label={common.language} options={optionsOf(LANGUAGE_NAMES)} {...props} />;
}
