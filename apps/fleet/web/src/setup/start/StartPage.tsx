import { RadioTower, Smartphone } from "lucide-preact";
import { useRef } from "preact/hooks";
import { api, data } from "../../api/client.ts";
import { navigate, type PageProps } from "../../app/router.ts";
import { companyLink, here } from "../../app/session.ts";
import { SelectField, TextField } from "../../ui/Field.tsx";
import { Form } from "../../ui/Form.tsx";
import { optionsOf } from "../../ui/options.ts";
import { useDraft } from "../../ui/useDraft.ts";
import { newPhoneId, type Protocol } from "../fleet/connection.tsx";
import { words as fleetWords, identityNames, protocolNames } from "../fleet/words.ts";
import { Connect } from "./Connect.tsx";
import { Step } from "./Step.tsx";
import { words } from "./words.ts";

/** The device is in the address, so that a reload goes on where it was. */
export function StartPage({ query }: PageProps) {
  const device = Number(query.get("device"));
  return device ? <Connect key={device} id={device} /> : <NewVehicle />;
}

function NewVehicle() {
  const [draft, bind] = useDraft<{ name: string; protocol: Protocol; identity: string }>({
    name: "",
    protocol: "osmand",
    identity: "",
  });
  const { name, protocol } = draft;
  const isPhone = protocol === "osmand";
  // If the device is refused, the next try must not add a second vehicle.
  const added = useRef<number>(null);

  async function add() {
    const path = here();
    const { id: vehicle_id } = await data(
      added.current === null
        ? api.POST("/api/companies/{company}/vehicles", { params: { path }, body: { name } })
        : api.PUT("/api/companies/{company}/vehicles/{vehicle}", {
            params: { path: { ...path, vehicle: added.current } },
            body: { name },
          }),
    );
    added.current = vehicle_id;
    const body = { protocol, identity: isPhone ? newPhoneId() : draft.identity.trim(), vehicle_id };
    const device = await data(api.POST("/api/companies/{company}/devices", { params: { path }, body }));
    navigate(companyLink("/start", { device: device.id }), { replace: true });
  }

  const sources = [
    { value: "osmand", isChosen: isPhone, icon: Smartphone, title: words.phone, text: words.phoneText },
    { value: "teltonika", isChosen: !isPhone, icon: RadioTower, title: words.tracker, text: words.trackerText },
  ] as const;
  return (
    <Step step="vehicle" title={words.addVehicle}>
      <Form submit={words.next} onSubmit={add}>
        <TextField label={fleetWords.vehicleName} required {...bind("name")} />
        <fieldset class="sources">
          <legend>{words.source}</legend>
          {sources.map(({ value, isChosen, icon: Icon, title, text }) => (
            <label key={value}>
              <input type="radio" name="source" checked={isChosen} onChange={() => bind("protocol").onValue(value)} />
              <Icon aria-hidden />
              <strong>{title}</strong>
              <small>{text}</small>
            </label>
          ))}
        </fieldset>
        {!isPhone && (
          <div class="columns">
            <SelectField
              label={fleetWords.protocol}
              options={optionsOf(protocolNames).filter(({ value }) => value !== "osmand")}
              {...bind("protocol")}
            />
            <TextField label={identityNames[protocol]} inputMode="numeric" required {...bind("identity")} />
          </div>
        )}
      </Form>
      <a class="skip" href={companyLink("/setup/vehicles")}>
        {words.skip}
      </a>
    </Step>
  );
}
