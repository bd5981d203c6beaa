import type { Route } from "./router.ts";

/** For anyone, and without the navigation. */
export const publicRoutes: Route[] = [{ path: "/login", load: async () => (await import("../login/LoginPage.tsx")).LoginPage }];

/** For whoever is logged in. */
export const userRoutes: Route[] = [];

/** Under `#/c/{company}`. */
export const companyRoutes: Route[] = [];
