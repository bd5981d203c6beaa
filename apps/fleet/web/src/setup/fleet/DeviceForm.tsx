import { useEffect } from "preact/hooks";
import { api } from "../../api/client.ts";
import { useLoad } from "../../api/hooks.ts";
import type { Schemas } from "../../api/types.ts";
import { address, setQuery } from "../../app/router.ts";
import { here } from "../../app/session.ts";
import { common } from "../../i18n/common.ts";
import { ErrorNotice } from "../../ui/Feedback.tsx";
import { Checkbox, SelectField, TextField } from "../../ui/Field.tsx";
import { Form } from "../../ui/Form.tsx";
import type { EditorProps } from "../../ui/ManagedList.tsx";
import { optionsOf } from "../../ui/options.ts";
import { useDraft } from "../../ui/useDraft.ts";
import { ChoiceField } from "../ChoiceField.tsx";
import { TimeZoneField } from "../company/CompanyFields.tsx";
import { loadVehicles } from "../lists.ts";
import { newPhoneId, PROTOCOLS, type Protocol, ServerAddress } from "./connection.tsx";
import { identityNames, protocolNames, words } from "./words.ts";

export type Device = Schemas["Device"];

export function DeviceForm({ row, onSaved, onCancel }: EditorProps<Device>) {
  const vehicles = useLoad(loadVehicles, []);
  // The operator's list of unknown devices leads here with one of them.
  const { query } = address.value;
  useEffect(() => setQuery({ protocol: null, identity: null }), []);
  const [draft, bind] = useDraft({
    protocol: row?.protocol ?? PROTOCOLS.find((known) => known === query.get("protocol")) ?? "teltonika",
    identity: row?.identity ?? query.get("identity") ?? "",
    vehicle_id: row?.vehicle_id ?? null,
    time_zone: row?.time_zone ?? "",
    speed_unit: row?.speed_unit ?? "knots",
    model: row?.model ?? "",
    wide_values: row?.wide_values ?? false,
  });
  const { protocol, vehicle_id } = draft;
  const [isPhone, isTeltonika] = [protocol === "osmand", protocol === "teltonika"];

  function chooseProtocol(chosen: Protocol) {
    bind("protocol").onValue(chosen);
    if (chosen === "osmand" && !draft.identity) bind("identity").onValue(newPhoneId());
    else if (isPhone && /\D/.test(draft.identity)) bind("identity").onValue("");
  }

  async function save() {
    if (vehicle_id === null) return;
    const body = {
      protocol,
      identity: draft.identity.trim(),
      vehicle_id,
      time_zone: (!isTeltonika && draft.time_zone.trim()) || null,
      speed_unit: isPhone ? draft.speed_unit : null,
      model: (isTeltonika && draft.model.trim()) || null,
      wide_values: isTeltonika && draft.wide_values,
    };
    await (row
      ? api.PUT("/api/companies/{company}/devices/{device}", { params: { path: { ...here(), device: row.id } }, body })
      : api.POST("/api/companies/{company}/devices", { params: { path: here() }, body }));
    onSaved();
  }

  const units = [
    { value: "knots", label: words.knots },
    { value: "mps", label: "m/s" },
    { value: "kmh", label: "km/h" },
    { value: "mph", label: "mph" },
  ] as const;
  return (
    <Form onSubmit={save} onCancel={onCancel}>
      <ChoiceField label={common.vehicle} items={vehicles.data ?? []} {...bind("vehicle_id")} />
      <ErrorNotice error={vehicles.error} retry={vehicles.reload} />
      <SelectField
        label={words.protocol}
        disabled={!!row}
        options={optionsOf(protocolNames)}
        value={protocol}
        onValue={chooseProtocol}
      />
      <TextField
        label={identityNames[protocol]}
        hint={isPhone && words.secretId}
        required
        readOnly={!!row}
        {...bind("identity")}
      />
      <details class="folded">
        <summary>{words.addresses}</summary>
        <div class="stack">
          <ServerAddress protocol={protocol} />
        </div>
      </details>
      <details class="folded">
        <summary>{words.moreSettings}</summary>
        <div class="stack">
          {isPhone && <SelectField label={words.speedUnit} hint={words.speedUnitHint} options={units} {...bind("speed_unit")} />}
          {isTeltonika ? (
            <>
              <TextField label={words.model} hint={words.modelHint} {...bind("model")} />
              <Checkbox label={words.wideValues} {...bind("wide_values")} />
            </>
          ) : (
            <TimeZoneField label={words.clock} hint={words.clockHint(isPhone ? "UTC" : "UTC+8")} {...bind("time_zone")} />
          )}
        </div>
      </details>
    </Form>
  );
}
