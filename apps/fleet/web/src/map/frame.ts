import gcoord from "gcoord";
import type { Coordinate } from "ol/coordinate.js";
import { fromLonLat, toLonLat } from "ol/proj.js";

export type LatLon = [lat: number, lon: number];

/** Converts between the API's WGS-84 and the map's coordinates. Nothing else may, as Chinese tiles are shifted. */
export type Frame = {
  toMap(lat: number, lon: number): Coordinate;
  fromMap(coordinate: Coordinate): LatLon;
};

export function createFrame(isGcj02: boolean): Frame {
  return {
    toMap: (lat, lon) => fromLonLat(isGcj02 ? gcoord.transform([lon, lat], gcoord.WGS84, gcoord.GCJ02) : [lon, lat]),
    fromMap(coordinate) {
      const shown = toLonLat(coordinate) as [number, number];
      const [lon, lat] = isGcj02 ? gcoord.transform(shown, gcoord.GCJ02, gcoord.WGS84) : shown;
      return [lat, lon];
    },
  };
}

/** The map's units in a metre on the ground: Mercator stretches towards the poles. */
export const unitsPerMetre = (lat: number) => 1 / Math.cos((lat * Math.PI) / 180);
