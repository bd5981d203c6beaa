import { api, data } from "../api/client.ts";
import { navigate } from "../app/router.ts";
import { reloadCompanies } from "../app/session.ts";
import { CompanyFields } from "../setup/company/CompanyFields.tsx";
import { Step } from "../setup/start/Step.tsx";
import { words as startWords } from "../setup/start/words.ts";
import { ruleNames, thresholdNames } from "../setup/thresholds/words.ts";
import { SelectField } from "../ui/Field.tsx";
import { Form } from "../ui/Form.tsx";
import { optionsOf } from "../ui/options.ts";
import { useDraft } from "../ui/useDraft.ts";
import { words } from "./words.ts";

type Props = { submit?: string; onSaved: (company: number) => void; onCancel?: () => void };

export function CompanyForm({ submit, onSaved, onCancel }: Props) {
  const time_zone = new Intl.DateTimeFormat().resolvedOptions().timeZone;
  const [company, bind] = useDraft({ name: "", time_zone, day_start: "00:00" });
  const [thresholds, bindThreshold] = useDraft<{ driving_rules: keyof typeof ruleNames }>({
    driving_rules: time_zone === "Asia/Tokyo" ? "japan" : "none",
  });
  async function add() {
    const { id } = await data(api.POST("/api/companies", { body: { ...company, thresholds } }));
    await reloadCompanies();
    onSaved(id);
  }
  return (
    <Form submit={submit} onSubmit={add} onCancel={onCancel}>
      <CompanyFields bind={bind} />
      <SelectField
        label={thresholdNames.driving_rules}
        hint={words.rulesHint}
        options={optionsOf(ruleNames)}
        {...bindThreshold("driving_rules")}
      />
    </Form>
  );
}

export function FirstCompanyPage() {
  return (
    <Step step="company" title={startWords.addCompany}>
      <CompanyForm submit={startWords.next} onSaved={(id) => navigate(`#/c/${id}/start`, { replace: true })} />
    </Step>
  );
}
