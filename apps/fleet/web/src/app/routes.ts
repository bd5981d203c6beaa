import type { Route } from "./router.ts";

/** For anyone, and without the navigation. */
export const publicRoutes: Route[] = [{ path: "/login", load: async () => (await import("../login/LoginPage.tsx")).LoginPage }];

/** For whoever is logged in. */
export const userRoutes: Route[] = [];

/** Under `#/c/{company}`. */
export const companyRoutes: Route[] = [
  { path: "/live", load: async () => (await import("../live/LivePage.tsx")).LivePage },
  { path: "/vehicles", load: async () => (await import("../day/VehiclesPage.tsx")).VehiclesPage },
  { path: "/vehicles/:vehicle/:date?", load: async () => (await import("../day/DayPage.tsx")).DayPage },
  { path: "/drivers", load: async () => (await import("../drivers/RankingPage.tsx")).RankingPage },
  { path: "/drivers/:driver", load: async () => (await import("../drivers/DriverPage.tsx")).DriverPage },
];
