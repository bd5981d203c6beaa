// The current company's lists that several pages need whole.

import { here } from "../app/session.ts";
import { allPages, api } from "./client.ts";

export const allVehicles = () =>
  allPages((query) => api.GET("/api/companies/{company}/vehicles", { params: { path: here(), query } }));
export const allDrivers = () =>
  allPages((query) => api.GET("/api/companies/{company}/drivers", { params: { path: here(), query } }));
export const allZones = () => allPages((query) => api.GET("/api/companies/{company}/zones", { params: { path: here(), query } }));

export const allSummaries = (by: "vehicle" | "driver", period: { from: string; to: string }) =>
  allPages((page) =>
    api.GET("/api/companies/{company}/summaries", { params: { path: here(), query: { by, ...period, ...page } } }),
  );
