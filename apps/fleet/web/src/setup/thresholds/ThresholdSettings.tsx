import { Layers } from "lucide-preact";
import { useState } from "preact/hooks";
import { api } from "../../api/client.ts";
import { useLoad } from "../../api/hooks.ts";
import type { Schemas } from "../../api/types.ts";
import { can, company, here } from "../../app/session.ts";
import { common } from "../../i18n/common.ts";
import { TextField } from "../../ui/Field.tsx";
import { Form } from "../../ui/Form.tsx";
import { type EditorProps, ManagedList } from "../../ui/ManagedList.tsx";
import { Card } from "../../ui/Page.tsx";
import { useDraft } from "../../ui/useDraft.ts";
import { useAppliesFrom } from "../AppliesFrom.tsx";
import { changeCompany } from "../company/changeCompany.ts";
import { WithFreshCompany } from "../company/WithFreshCompany.tsx";
import { loadClasses } from "../lists.ts";
import { companyThresholds, describeThresholds, ThresholdFields } from "./ThresholdFields.tsx";
import { words } from "./words.ts";

type Class = Schemas["Class"];

export function ThresholdSettings() {
  return (
    <>
      <WithFreshCompany>{() => <CompanyThresholds />}</WithFreshCompany>
      <ManagedList<Class>
        label={words.classes}
        heading={{ text: words.classesText }}
        list={useLoad(loadClasses, [])}
        nameOf={({ name }) => name}
        columns={[
          { title: common.name, cell: ({ name }) => name },
          { title: words.own, cell: ({ thresholds }) => describeThresholds(thresholds) },
        ]}
        empty={{ icon: Layers, title: words.noClasses }}
        isReadOnly={!can("admin")}
        editor={{ form: ClassForm, add: words.addClass, isWide: true }}
        removal={{
          remove: ({ id }) =>
            api.DELETE("/api/companies/{company}/classes/{class}", { params: { path: { ...here(), class: id } } }),
        }}
      />
    </>
  );
}

function CompanyThresholds() {
  const [thresholds, setThresholds] = useState(company().thresholds ?? {});
  const applies = useAppliesFrom();
  const fields = (
    <ThresholdFields
      value={thresholds}
      onValue={setThresholds}
      inherited={company().default_thresholds}
      disabled={!can("admin")}
    />
  );
  return (
    <Card title={words.wholeCompany}>
      {can("admin") ? (
        <Form onSubmit={() => changeCompany({ thresholds }, applies.query)}>
          {fields}
          {applies.fields}
        </Form>
      ) : (
        fields
      )}
    </Card>
  );
}

function ClassForm({ row, onSaved, onCancel }: EditorProps<Class>) {
  const [body, bind] = useDraft({ name: row?.name ?? "", thresholds: row?.thresholds ?? {} });
  const { query, fields } = useAppliesFrom();
  const save = () =>
    row
      ? api.PUT("/api/companies/{company}/classes/{class}", { params: { path: { ...here(), class: row.id }, query }, body })
      : api.POST("/api/companies/{company}/classes", { params: { path: here() }, body });
  return (
    <Form onSubmit={() => save().then(onSaved)} onCancel={onCancel}>
      <TextField label={common.name} required {...bind("name")} />
      <ThresholdFields inherited={companyThresholds()} {...bind("thresholds")} />
      {row && fields}
    </Form>
  );
}
