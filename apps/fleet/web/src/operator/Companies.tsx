import { Building2, Download, Trash2, UserCog } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, apiUrl } from "../api/client.ts";
import { useLoad } from "../api/hooks.ts";
import type { Company } from "../api/types.ts";
import { companies, reloadCompanies } from "../app/session.ts";
import { common } from "../i18n/common.ts";
import { words as companyWords } from "../setup/company/words.ts";
import { ruleNames, thresholdNames } from "../setup/thresholds/words.ts";
import { Button, LinkButton } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { Notice } from "../ui/Feedback.tsx";
import { TextField } from "../ui/Field.tsx";
import { Form } from "../ui/Form.tsx";
import { listWords, ManagedList } from "../ui/ManagedList.tsx";
import { toast } from "../ui/toast.tsx";
import { CompanyForm } from "./CompanyForm.tsx";
import { sectionNames, words } from "./words.ts";

export function Companies() {
  const list = useLoad(() => reloadCompanies().then(() => companies.value), []);
  const [doomed, setDoomed] = useState<Company>();
  function close() {
    setDoomed(undefined);
    list.reload();
  }
  return (
    <>
      <ManagedList<Company>
        label={sectionNames.companies}
        list={list}
        nameOf={({ name }) => name}
        columns={[
          { title: common.company, cell: ({ id, name }) => <a href={`#/c/${id}/live`}>{name}</a>, sortBy: ({ name }) => name },
          { title: companyWords.timeZone, cell: ({ time_zone }) => time_zone },
          { title: thresholdNames.driving_rules, cell: ({ thresholds }) => ruleNames[thresholds.driving_rules ?? "none"] },
          { title: companyWords.retention, cell: ({ keep_days }) => (keep_days ? words.days(keep_days) : words.forGood) },
        ]}
        empty={{ icon: Building2, title: words.noCompanies, text: words.noCompaniesText }}
        rowActions={(company) => (
          <>
            <LinkButton
              small
              variant="quiet"
              icon={UserCog}
              label={words.usersOf(company.name)}
              href={`#/c/${company.id}/setup/users`}
            />
            <LinkButton
              small
              variant="quiet"
              icon={Download}
              label={words.export(company.name)}
              href={apiUrl(`/api/companies/${company.id}/export`)}
              download
            />
            <Button
              small
              variant="quiet"
              icon={Trash2}
              label={listWords.remove(company.name)}
              onClick={() => setDoomed(company)}
            />
          </>
        )}
        editor={{ form: CompanyForm, add: words.addCompany, onlyAdds: true }}
      />
      {doomed && <Removal company={doomed} onClose={close} />}
    </>
  );
}

function Removal({ company: { id, name }, onClose }: { company: Company; onClose: () => void }) {
  const [typed, setTyped] = useState("");
  async function remove() {
    await api.DELETE("/api/companies/{company}", { params: { path: { company: id }, query: { name: typed } } });
    toast(listWords.removed(name));
    onClose();
  }
  return (
    <Dialog title={listWords.askRemove(name)} onClose={onClose}>
      <Form submit={words.removeCompany} isDanger disabled={typed !== name} onSubmit={remove} onCancel={onClose}>
        <Notice tone="warn">{words.removalText}</Notice>
        <TextField label={words.typeName} autocomplete="off" value={typed} onValue={setTyped} />
      </Form>
    </Dialog>
  );
}
