import "./zones.css";
import { ArrowRight, Pencil, Plus, Shapes, Trash2 } from "lucide-preact";
import { boundingExtent, buffer, createEmpty, extend, getSize } from "ol/extent.js";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { allPages, api } from "../../api/client.ts";
import { useLoad } from "../../api/hooks.ts";
import type { Zone } from "../../api/types.ts";
import { here } from "../../app/session.ts";
import { common } from "../../i18n/common.ts";
import { formatSpeed } from "../../i18n/format.ts";
import type { FleetMap } from "../../map/createMap.ts";
import type { LatLon } from "../../map/frame.ts";
import { MapView } from "../../map/MapView.tsx";
import { zoneGeometry } from "../../map/zones.ts";
import { ActionButton } from "../../ui/ActionButton.tsx";
import { Button } from "../../ui/Button.tsx";
import { Badge, Empty, Loaded } from "../../ui/Feedback.tsx";
import { confirmRemoval, listWords, useSearch } from "../../ui/ManagedList.tsx";
import { Table } from "../../ui/Table.tsx";
import { loadZones } from "../lists.ts";
import { useDots } from "../useDots.ts";
import { sectionNames } from "../words.ts";
import { kindOf, parsePoint } from "./outline.ts";
import { shapeNames, words } from "./words.ts";
import { ZoneForm } from "./ZoneForm.tsx";

async function loadPlaces(): Promise<LatLon[]> {
  const vehicles = await allPages((query) => api.GET("/api/companies/{company}/live", { params: { path: here(), query } }));
  return vehicles.flatMap(({ lat, lon }) => (lat == null || lon == null ? [] : [[lat, lon]]));
}

/** It has a margin, which keeps corners clear of the map's buttons. */
function extentOf(zones: Zone[], map: FleetMap) {
  const extent = zones.reduce((extent, { shape }) => extend(extent, zoneGeometry(shape, map).getExtent()), createEmpty());
  return buffer(extent, Math.max(...getSize(extent)) / 5);
}

export function Zones() {
  const list = useLoad(loadZones, []);
  // Without tiles, the vehicles are the only landmarks.
  const places = useLoad(loadPlaces, []);
  const [map, setMap] = useState<FleetMap>();
  const [edited, setEdited] = useState<{ zone?: Zone }>();
  const others = useMemo(() => list.data?.filter(({ id }) => id !== edited?.zone?.id), [list.data, edited]);
  const { found, box } = useSearch(list.data, ({ name }) => [name]);
  const heading = useRef<HTMLHeadingElement>(null);
  // The button that opened the form is gone. On a phone, it may have been far below the map.
  useEffect(() => {
    heading.current?.focus({ preventScroll: true });
    heading.current?.closest(".zones")?.querySelector(".map")?.scrollIntoView({ block: "nearest" });
  }, [edited]);
  useDots(map, places.data, { radius: 4, color: "silent" });

  function showAll() {
    if (!map) return;
    map.fit(
      list.data?.length ? extentOf(list.data, map) : boundingExtent((places.data ?? []).map((place) => map.toMap(...place))),
    );
  }
  useEffect(showAll, [map, list.data !== undefined && !places.isLoading]);

  const show = (zone: Zone) => map?.fit(extentOf([zone], map), { duration: 250, maxZoom: 17 });
  function edit(zone: Zone) {
    setEdited({ zone });
    show(zone);
  }
  function closeSaved() {
    setEdited(undefined);
    list.reload();
  }
  async function remove({ id, name }: Zone) {
    const call = () => api.DELETE("/api/companies/{company}/zones/{zone}", { params: { path: { ...here(), zone: id } } });
    if (await confirmRemoval(name, words.removal, call)) list.reload();
  }

  const title = (zone: Zone) => (
    <>
      <button type="button" class="zone-name" onClick={() => show(zone)}>
        {zone.name}
      </button>
      <div class="row">
        <small>{shapeNames[kindOf(zone.shape)]}</small>
        {zone.is_danger && <Badge tone="bad">{words.danger}</Badge>}
        {zone.speed_limit ? <Badge>{formatSpeed(zone.speed_limit)}</Badge> : null}
      </div>
    </>
  );
  const buttons = (zone: Zone) => (
    <>
      <Button small variant="quiet" icon={Pencil} label={listWords.edit(zone.name)} onClick={() => edit(zone)} />
      <ActionButton small variant="quiet" icon={Trash2} label={listWords.remove(zone.name)} act={() => remove(zone)} />
    </>
  );
  return (
    <div class={edited ? "card flush zones editing" : "card flush zones"}>
      {edited && map ? (
        <div class="zone-panel stack zone-form">
          <h2 ref={heading} tabIndex={-1}>
            {edited.zone ? listWords.edit(edited.zone.name) : words.add}
          </h2>
          <ZoneForm zone={edited.zone} map={map} onSaved={closeSaved} onCancel={() => setEdited(undefined)} />
        </div>
      ) : (
        <div class="zone-panel managed-list">
          <div class="zone-tools">
            <Button variant="primary" icon={Plus} onClick={() => setEdited({})}>
              {words.add}
            </Button>
            {box}
          </div>
          <Loaded load={list}>
            {(zones) => (
              <Table
                label={sectionNames.zones}
                rows={found}
                rowKey={({ id }) => id}
                columns={[
                  { title: common.name, cell: title },
                  { title: listWords.actions, kind: "actions", cell: buttons },
                ]}
                empty={zones.length ? undefined : <Empty icon={Shapes} title={words.none} />}
              />
            )}
          </Loaded>
        </div>
      )}
      <MapView onMap={setMap} zones={others} onShowAll={showAll}>
        {map && <GoTo map={map} />}
      </MapView>
    </div>
  );
}

function GoTo({ map }: { map: FleetMap }) {
  const [text, setText] = useState("");
  const point = parsePoint(text);

  function type(input: HTMLInputElement) {
    input.setCustomValidity(!input.value || parsePoint(input.value) ? "" : words.badPlace);
    setText(input.value);
  }
  function go(event: Event) {
    event.preventDefault();
    if (point) map.fit(boundingExtent([map.toMap(...point)]));
  }
  return (
    <form class="joined go-to" onSubmit={go}>
      <input aria-label={words.place} placeholder={words.place} value={text} onInput={(event) => type(event.currentTarget)} />
      <Button type="submit" icon={ArrowRight} label={words.go} />
    </form>
  );
}
