import { Truck } from "lucide-preact";
import { useId } from "preact/hooks";
import { api } from "../../api/client.ts";
import { useLoad } from "../../api/hooks.ts";
import type { Schemas } from "../../api/types.ts";
import { can, here } from "../../app/session.ts";
import { common } from "../../i18n/common.ts";
import { ErrorNotice } from "../../ui/Feedback.tsx";
import { SelectField, TextField } from "../../ui/Field.tsx";
import { Form } from "../../ui/Form.tsx";
import { type EditorProps, ManagedList } from "../../ui/ManagedList.tsx";
import { useDraft } from "../../ui/useDraft.ts";
import { useAppliesFrom } from "../AppliesFrom.tsx";
import { ImportButton } from "../imports/ImportButton.tsx";
import { loadClasses, loadVehicles } from "../lists.ts";
import { companyThresholds, describeThresholds, ThresholdFields } from "../thresholds/ThresholdFields.tsx";
import { words as thresholdWords } from "../thresholds/words.ts";
import { sectionNames, words as setupWords } from "../words.ts";
import { words } from "./words.ts";

type Vehicle = Schemas["Vehicle"];

export function Vehicles() {
  const list = useLoad(loadVehicles, []);
  return (
    <ManagedList<Vehicle>
      label={sectionNames.vehicles}
      list={list}
      nameOf={({ name }) => name}
      keywords={(vehicle) => [vehicle.group, vehicle.class]}
      columns={[
        { title: common.name, cell: ({ name }) => name, sortBy: ({ name }) => name },
        { title: common.group, cell: ({ group }) => group, sortBy: ({ group }) => group },
        { title: words.class, cell: (vehicle) => vehicle.class, sortBy: (vehicle) => vehicle.class },
        { title: thresholdWords.own, cell: ({ thresholds }) => describeThresholds(thresholds) || null },
      ]}
      empty={{ icon: Truck, title: words.noVehicles, text: can("admin") ? words.addOrImport : undefined }}
      isReadOnly={!can("admin")}
      actions={<ImportButton kind="vehicles" onImported={list.reload} />}
      editor={{ form: VehicleForm, add: words.addVehicle, isWide: true }}
      removal={{
        effect: words.vehicleRemoval,
        remove: ({ id }) =>
          api.DELETE("/api/companies/{company}/vehicles/{vehicle}", { params: { path: { ...here(), vehicle: id } } }),
      }}
    />
  );
}

function VehicleForm({ row, rows, onSaved, onCancel }: EditorProps<Vehicle>) {
  const classes = useLoad(loadClasses, []);
  const [draft, bind] = useDraft({
    name: row?.name ?? "",
    group: row?.group ?? "",
    class_id: row?.class_id ?? null,
    thresholds: row?.thresholds ?? {},
  });
  const { query, fields } = useAppliesFrom();
  const groupsId = useId();
  const groups = new Set(rows.flatMap(({ group }) => group ?? []));
  const ofClass = classes.data?.find(({ id }) => id === draft.class_id)?.thresholds;

  const body = { ...draft, group: draft.group.trim() || null };
  const save = () =>
    row
      ? api.PUT("/api/companies/{company}/vehicles/{vehicle}", { params: { path: { ...here(), vehicle: row.id }, query }, body })
      : api.POST("/api/companies/{company}/vehicles", { params: { path: here() }, body });
  return (
    <Form onSubmit={() => save().then(onSaved)} onCancel={onCancel}>
      <div class="columns">
        <TextField label={words.vehicleName} required {...bind("name")} />
        <TextField label={common.group} placeholder={setupWords.optional} list={groupsId} {...bind("group")} />
        <SelectField<number | null>
          label={words.class}
          options={[
            { value: null, label: setupWords.none },
            ...(classes.data ?? []).map(({ id, name }) => ({ value: id, label: name })),
          ]}
          {...bind("class_id")}
        />
      </div>
      <datalist id={groupsId}>
        {[...groups].map((group) => (
          <option key={group} value={group} />
        ))}
      </datalist>
      <ErrorNotice error={classes.error} retry={classes.reload} />
      <details class="folded" open={describeThresholds(row?.thresholds) !== ""}>
        <summary>{thresholdWords.own}</summary>
        <ThresholdFields inherited={{ ...companyThresholds(), ...ofClass }} {...bind("thresholds")} />
      </details>
      {row && fields}
    </Form>
  );
}
