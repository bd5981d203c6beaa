import { Cable, RadioTower, Smartphone } from "lucide-preact";
import { useState } from "preact/hooks";
import { api } from "../../api/client.ts";
import { useLoad } from "../../api/hooks.ts";
import type { PageProps } from "../../app/router.ts";
import { can, companyLink, here } from "../../app/session.ts";
import { common } from "../../i18n/common.ts";
import { formatAgo, formatDateTime } from "../../i18n/format.ts";
import { statusNames } from "../../i18n/terms.ts";
import { Button, LinkButton } from "../../ui/Button.tsx";
import { Dialog } from "../../ui/Dialog.tsx";
import { Badge } from "../../ui/Feedback.tsx";
import { ManagedList } from "../../ui/ManagedList.tsx";
import { optionsOf } from "../../ui/options.ts";
import { Tabs } from "../../ui/Tabs.tsx";
import { loadDevices } from "../lists.ts";
import { sectionNames } from "../words.ts";
import { LocalHostNotice, type Protocol, ServerAddress } from "./connection.tsx";
import { type Device, DeviceForm } from "./DeviceForm.tsx";
import { protocolNames, words } from "./words.ts";

/** As long as the live map waits before it calls a vehicle silent. */
const RECENT_MS = 10 * 60_000;

function LastHeard({ time }: { time: Device["heard_time"] }) {
  if (!time) return <Badge>{statusNames.unheard}</Badge>;
  return (
    <span title={formatDateTime(time)}>
      <Badge tone={Date.now() - Date.parse(time) < RECENT_MS ? "good" : "warn"}>{formatAgo(time)}</Badge>
    </span>
  );
}

export function Devices({ query }: PageProps) {
  const list = useLoad(loadDevices, [], { refreshMs: 30_000 });
  return (
    <ManagedList<Device>
      label={sectionNames.devices}
      list={list}
      nameOf={({ identity }) => identity}
      keywords={({ vehicle, protocol, model }) => [vehicle, protocolNames[protocol], model]}
      columns={[
        { title: common.vehicle, cell: ({ vehicle }) => vehicle, sortBy: ({ vehicle }) => vehicle },
        { title: words.protocol, cell: ({ protocol }) => protocolNames[protocol], sortBy: ({ protocol }) => protocol },
        { title: words.identity, cell: ({ identity }) => <code>{identity}</code>, sortBy: ({ identity }) => identity },
        {
          title: words.lastHeard,
          cell: ({ heard_time }) => <LastHeard time={heard_time} />,
          sortBy: ({ heard_time }) => heard_time ?? "",
        },
        {
          title: words.lastFault,
          sortBy: ({ fault }) => fault?.time,
          cell: ({ fault }) =>
            fault && (
              <>
                {fault.cause}
                <small>{formatDateTime(fault.time)}</small>
              </>
            ),
        },
      ]}
      empty={{ icon: RadioTower, title: words.noDevices, text: words.noDevicesText }}
      isReadOnly={!can("admin")}
      actions={
        <>
          <Addresses />
          <LinkButton icon={Smartphone} href={companyLink("/start")}>
            {words.guide}
          </LinkButton>
        </>
      }
      editor={{ form: DeviceForm, add: words.addDevice, isOpen: query.has("identity") }}
      removal={{
        effect: words.deviceRemoval,
        remove: ({ id }) =>
          api.DELETE("/api/companies/{company}/devices/{device}", { params: { path: { ...here(), device: id } } }),
      }}
    />
  );
}

function Addresses() {
  const [protocol, setProtocol] = useState<Protocol>();
  return (
    <>
      <Button icon={Cable} onClick={() => setProtocol("teltonika")}>
        {words.serverAddress}
      </Button>
      {protocol && (
        <Dialog title={words.addresses} onClose={() => setProtocol(undefined)}>
          <div class="stack">
            <Tabs label={words.protocol} tabs={optionsOf(protocolNames)} value={protocol} onValue={setProtocol} />
            <ServerAddress protocol={protocol} />
            <LocalHostNotice />
          </div>
        </Dialog>
      )}
    </>
  );
}
