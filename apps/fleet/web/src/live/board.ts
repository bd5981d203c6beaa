// All vehicles as they are now. They are plain objects that change in place, as thousands change each second.

import { signal } from "@preact/signals";
import type { Position, Schemas } from "../api/types.ts";
import { compareNames, searchable } from "../i18n/format.ts";
import { throttle } from "../ui/throttle.ts";
import type { Feed } from "./feed.ts";

export type Status = Position["status"];
export type Listed = Schemas["VehicleStatus"];

export const STATUSES: Status[] = ["driving", "idling", "stopped", "silent", "unheard"];

export type Vehicle = {
  id: number;
  /** From the list of vehicles, which is loaded now and then. */
  listed: Listed;
  /** From the stream, once that has told of it. */
  now: Position | Listed;
  searchText: string;
  /** Whether it fits the search and the group. */
  isMatch: boolean;
  /** Its place on the map, and the `now` that this was worked out from. */
  x: number;
  y: number;
  placed: unknown;
};

export type Filter = { search: string; group: string | null; status: Status | null };

/** Figures that change faster than this cannot be read. */
const CALM_MS = 1000;

export class Board {
  /** By name. */
  vehicles: Vehicle[] = [];
  groups: string[] = [];
  filter: Filter = { search: "", group: null, status: null };
  /** Changes, at a calm rate, when the vehicles have. */
  readonly version = signal(0);
  /** Are called at every change, with the positions that made it. */
  readonly listeners = new Set<(applied: Position[]) => void>();

  readonly #feed: Feed;
  #byId = new Map<number, Vehicle>();
  #drivers = new Map<number, { name: string; searchText: string }>();
  readonly #unknown = new Set<string>();

  constructor(feed: Feed) {
    this.#feed = feed;
  }

  /** Follows the stream until the result is called. `onUnknown` asks for the lists again. */
  start(onUnknown: () => void): () => void {
    const ask = throttle(5000, onUnknown);
    const noteUnknown = (key: string) => {
      if (this.#unknown.has(key)) return;
      this.#unknown.add(key);
      ask();
    };
    const apply = (positions: Position[]) => {
      for (const position of positions) {
        const { vehicle_id, driver_id } = position;
        const vehicle = this.#byId.get(vehicle_id);
        if (vehicle) vehicle.now = position;
        else noteUnknown(`vehicle ${vehicle_id}`);
        if (driver_id != null && !this.#drivers.has(driver_id)) noteUnknown(`driver ${driver_id}`);
      }
      this.#tell(positions);
      this.#refreshCalmly();
    };
    // Some may have come since the lists were set.
    apply([...this.#feed.positions.values()]);
    this.#feed.listeners.add(apply);
    return () => this.#feed.listeners.delete(apply);
  }

  setLists(vehicles: Listed[], drivers: { id: number; name: string }[]) {
    this.#drivers = new Map(drivers.map(({ id, name }) => [id, { name, searchText: searchable(name) }]));
    this.vehicles = vehicles
      .map((listed) => {
        const id = listed.vehicle_id;
        const now = this.#feed.positions.get(id) ?? listed;
        const searchText = searchable(`${listed.vehicle}\n${listed.group ?? ""}`);
        return { id, listed, now, searchText, isMatch: true, x: Number.NaN, y: Number.NaN, placed: null };
      })
      .sort((a, b) => compareNames(a.listed.vehicle, b.listed.vehicle));
    this.#byId = new Map(this.vehicles.map((vehicle) => [vehicle.id, vehicle]));
    this.groups = [...new Set(vehicles.flatMap(({ group }) => group || []))].sort(compareNames);
    this.setFilter({});
  }

  setFilter(changes: Partial<Filter>) {
    this.filter = { ...this.filter, ...changes };
    this.#refresh();
    this.#tell([]);
  }

  get(id: number | null | undefined): Vehicle | undefined {
    return id == null ? undefined : this.#byId.get(id);
  }

  driverName({ now, listed }: Vehicle): string | null {
    if (now.driver_id == null) return null;
    return this.#drivers.get(now.driver_id)?.name ?? (now.driver_id === listed.driver_id ? (listed.driver ?? null) : null);
  }

  readonly isShown = ({ isMatch, now }: Vehicle) => isMatch && (!this.filter.status || now.status === this.filter.status);

  /** Of those that fit the search and the group. */
  counts(): Record<Status, number> {
    const counts = { driving: 0, idling: 0, stopped: 0, silent: 0, unheard: 0 };
    for (const { isMatch, now } of this.vehicles) if (isMatch) counts[now.status]++;
    return counts;
  }

  #tell(applied: Position[]) {
    for (const listener of this.listeners) listener(applied);
  }

  readonly #refreshCalmly = throttle(CALM_MS, () => this.#refresh());

  #refresh() {
    const { group } = this.filter;
    const wanted = searchable(this.filter.search);
    const isFound = ({ searchText, now }: Vehicle) =>
      searchText.includes(wanted) || !!this.#drivers.get(now.driver_id ?? -1)?.searchText.includes(wanted);
    for (const vehicle of this.vehicles) vehicle.isMatch = (!group || vehicle.listed.group === group) && isFound(vehicle);
    this.version.value++;
  }
}
