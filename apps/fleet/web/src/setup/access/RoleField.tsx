import type { Role } from "../../api/types.ts";
import { roleNames } from "../../i18n/terms.ts";
import { SelectField } from "../../ui/Field.tsx";
import { roleTexts, words } from "./words.ts";

/** The roles within a company. */
export function RoleField(props: { value: Role; onValue: (role: Role) => void; disabled?: boolean }) {
  const options = (Object.keys(roleTexts) as Role[]).map((value) => ({ value, label: roleNames[value] }));
  return (
    <SelectField label={words.role} hint={props.value !== "operator" && roleTexts[props.value]} options={options} {...props} />
  );
}
