import { IdCard } from "lucide-preact";
import { api } from "../../api/client.ts";
import { useLoad } from "../../api/hooks.ts";
import type { Schemas } from "../../api/types.ts";
import { can, here } from "../../app/session.ts";
import { Field, TextField } from "../../ui/Field.tsx";
import { Form } from "../../ui/Form.tsx";
import { type EditorProps, ManagedList } from "../../ui/ManagedList.tsx";
import { useDraft } from "../../ui/useDraft.ts";
import { useAppliesFrom } from "../AppliesFrom.tsx";
import { ImportButton } from "../imports/ImportButton.tsx";
import { loadDrivers } from "../lists.ts";
import { sectionNames } from "../words.ts";
import { words } from "./words.ts";

type Driver = Schemas["Driver"];

export function Drivers() {
  const list = useLoad(loadDrivers, []);
  return (
    <ManagedList<Driver>
      label={sectionNames.drivers}
      list={list}
      nameOf={({ name }) => name}
      keywords={({ badges }) => badges ?? []}
      columns={[
        { title: words.driverName, cell: ({ name }) => name, sortBy: ({ name }) => name },
        { title: words.badges, cell: ({ badges }) => (badges?.length ? <code>{badges.join(", ")}</code> : null) },
      ]}
      empty={{ icon: IdCard, title: words.noDrivers, text: can("admin") ? words.addOrImport : undefined }}
      isReadOnly={!can("admin")}
      actions={<ImportButton kind="drivers" onImported={list.reload} />}
      editor={{ form: DriverForm, add: words.addDriver }}
      removal={{
        effect: words.driverRemoval,
        remove: ({ id }) =>
          api.DELETE("/api/companies/{company}/drivers/{driver}", { params: { path: { ...here(), driver: id } } }),
      }}
    />
  );
}

function DriverForm({ row, onSaved, onCancel }: EditorProps<Driver>) {
  const [draft, bind] = useDraft({ name: row?.name ?? "", badges: row?.badges?.join("\n") ?? "" });
  const { query, fields } = useAppliesFrom();

  const body = { name: draft.name, badges: draft.badges.split("\n").flatMap((badge) => badge.trim() || []) };
  const save = () =>
    row
      ? api.PUT("/api/companies/{company}/drivers/{driver}", { params: { path: { ...here(), driver: row.id }, query }, body })
      : api.POST("/api/companies/{company}/drivers", { params: { path: here(), query }, body });
  return (
    <Form onSubmit={() => save().then(onSaved)} onCancel={onCancel}>
      <TextField label={words.driverName} required {...bind("name")} />
      <Field label={words.badges} hint={words.badgesHint}>
        {(ids) => (
          <textarea
            {...ids}
            rows={3}
            value={draft.badges}
            onInput={(event) => bind("badges").onValue(event.currentTarget.value)}
          />
        )}
      </Field>
      {fields}
    </Form>
  );
}
