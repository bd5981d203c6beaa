import { boundingExtent } from "ol/extent.js";
import { useEffect, useMemo, useState } from "preact/hooks";
import { api, data } from "../../api/client.ts";
import { useLoad } from "../../api/hooks.ts";
import type { Position } from "../../api/types.ts";
import { company, companyLink, here, site } from "../../app/session.ts";
import { formatSeconds } from "../../i18n/format.ts";
import { feedOf } from "../../live/feed.ts";
import type { FleetMap } from "../../map/createMap.ts";
import type { LatLon } from "../../map/frame.ts";
import { MapView } from "../../map/MapView.tsx";
import { LinkButton } from "../../ui/Button.tsx";
import { CopyField } from "../../ui/CopyField.tsx";
import { Loaded, Notice } from "../../ui/Feedback.tsx";
import { LocalHostNotice, ServerAddress } from "../fleet/connection.tsx";
import type { Device } from "../fleet/DeviceForm.tsx";
import { identityNames } from "../fleet/words.ts";
import { useDots } from "../useDots.ts";
import { Step } from "./Step.tsx";
import { words } from "./words.ts";

type Fix = { lat: number; lon: number; time: Position["time"] };

function useLatestFix(vehicle: number | undefined) {
  const [fix, setFix] = useState<Fix>();
  useEffect(() => {
    if (vehicle === undefined) return;
    const { positions, listeners } = feedOf(company().id);
    const look = () => {
      const own = positions.get(vehicle);
      if (own?.lat != null && own.lon != null) setFix({ lat: own.lat, lon: own.lon, time: own.time });
    };
    look();
    listeners.add(look);
    return () => void listeners.delete(look);
  }, [vehicle]);
  return fix;
}

export function Connect({ id }: { id: number }) {
  // Only the device tells of a message that could not be read.
  const device = useLoad(
    () => data(api.GET("/api/companies/{company}/devices/{device}", { params: { path: { ...here(), device: id } } })),
    [],
    { refreshMs: 3000 },
  );
  const fix = useLatestFix(device.data?.vehicle_id);
  return (
    <Loaded load={device}>
      {(device) => (fix ? <Arrival vehicle={device.vehicle} fix={fix} /> : <Instructions {...device} />)}
    </Loaded>
  );
}

function Instructions({ vehicle, protocol, identity, heard_time, fault }: Device) {
  const isPhone = protocol === "osmand";
  return (
    <Step step="device" title={words.connect(vehicle)}>
      <ol class="instructions">
        {isPhone && <li>{words.install}</li>}
        <li>
          {isPhone ? words.enterInApp : words.enterInTracker}
          <div class="stack">
            {isPhone && <CopyField label={identityNames.osmand} value={identity} />}
            <ServerAddress protocol={protocol} hasHint={!isPhone} />
            <LocalHostNotice />
          </div>
        </li>
        <li>{isPhone ? words.switchOn : words.powerOn}</li>
      </ol>
      <p class="waiting" role="status">
        {heard_time ? words.noFix : words.waiting}
      </p>
      {fault && <Notice tone="bad">{fault.cause}</Notice>}
      <a class="skip" href={companyLink("/setup/devices")}>
        {words.skip}
      </a>
    </Step>
  );
}

function Arrival({ vehicle, fix: { lat, lon, time } }: { vehicle: string; fix: Fix }) {
  const [map, setMap] = useState<FleetMap>();
  const places = useMemo<LatLon[]>(() => [[lat, lon]], [lat, lon]);
  useDots(map, places, { radius: 9, color: "accent-fill" });
  useEffect(() => map?.fit(boundingExtent([map.toMap(lat, lon)])), [map, places]);
  return (
    <Step step="position" title={words.arrived(vehicle)}>
      <div class="first-position">
        <MapView onMap={setMap} />
      </div>
      <p class="row muted spread">
        <span>{`${lat.toFixed(5)}, ${lon.toFixed(5)} · ${formatSeconds(time)}`}</span>
        {!company().tiles && !site.value?.tiles && <a href={companyLink("/setup/company")}>{words.setTiles}</a>}
      </p>
      <div class="form-actions">
        <LinkButton href={companyLink("/start")}>{words.addAnother}</LinkButton>
        <LinkButton variant="primary" href={companyLink("/live")}>
          {words.goLive}
        </LinkButton>
      </div>
    </Step>
  );
}
