import { RadioTower } from "lucide-preact";
import { useState } from "preact/hooks";
import { allPages, api, withQuery } from "../api/client.ts";
import { useLoad } from "../api/hooks.ts";
import type { Schemas } from "../api/types.ts";
import { navigate } from "../app/router.ts";
import { companies, homeCompany } from "../app/session.ts";
import { common } from "../i18n/common.ts";
import { formatAgo } from "../i18n/format.ts";
import { words as accessWords } from "../setup/access/words.ts";
import { ChoiceField } from "../setup/ChoiceField.tsx";
import { words as fleetWords, protocolNames } from "../setup/fleet/words.ts";
import { words as startWords } from "../setup/start/words.ts";
import { Button } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { Form } from "../ui/Form.tsx";
import { ManagedList } from "../ui/ManagedList.tsx";
import { sectionNames, words } from "./words.ts";

type Device = Schemas["UnknownDevice"];

async function loadDevices() {
  const devices = await allPages((query) => api.GET("/api/unknown-devices", { params: { query } }));
  return devices.map((device) => ({ ...device, id: `${device.protocol}:${device.identity}` }));
}

export function UnknownDevices() {
  const [chosen, setChosen] = useState<Device>();
  return (
    <>
      <ManagedList
        label={sectionNames.devices}
        list={useLoad(loadDevices, [], { refreshMs: 10_000 })}
        nameOf={({ identity }) => identity}
        keywords={({ address }) => [address]}
        columns={[
          { title: fleetWords.identity, cell: ({ identity }) => <code>{identity}</code> },
          { title: fleetWords.protocol, cell: ({ protocol }) => protocolNames[protocol] },
          { title: accessWords.address, cell: ({ address }) => address },
          { title: words.lastTry, cell: ({ time }) => formatAgo(time) },
        ]}
        empty={{ icon: RadioTower, title: words.noUnknown, text: words.noUnknownText }}
        isReadOnly={companies.value.length === 0}
        rowActions={(device) => (
          <Button small onClick={() => setChosen(device)}>
            {words.register}
          </Button>
        )}
      />
      {chosen && <Registration device={chosen} onClose={() => setChosen(undefined)} />}
    </>
  );
}

function Registration({ device: { protocol, identity }, onClose }: { device: Device; onClose: () => void }) {
  const [company, setCompany] = useState(homeCompany()?.id ?? null);
  const goOn = () => navigate(withQuery(`#/c/${company}/setup/devices`, { protocol, identity }));
  return (
    <Dialog title={identity} onClose={onClose}>
      <Form submit={startWords.next} onSubmit={goOn} onCancel={onClose}>
        <ChoiceField label={common.company} items={companies.value} value={company} onValue={setCompany} />
      </Form>
    </Dialog>
  );
}
