import type { Route } from "./router.ts";

/** For anyone, and without the navigation. */
export const publicRoutes: Route[] = [
  { path: "/login", load: async () => (await import("../login/LoginPage.tsx")).LoginPage },
  { path: "/setup/:token", load: async () => (await import("../account/publicPages.tsx")).FirstOperatorPage },
  { path: "/password/:token", load: async () => (await import("../account/publicPages.tsx")).PasswordPage },
  { path: "/forgot", load: async () => (await import("../account/publicPages.tsx")).ForgotPage },
];

/** For whoever is logged in. */
export const userRoutes: Route[] = [
  { path: "/account", load: async () => (await import("../account/AccountPage.tsx")).AccountPage },
  {
    path: "/operator/:section?",
    role: "operator",
    load: async () => (await import("../operator/OperatorPage.tsx")).OperatorPage,
  },
  { path: "/first-company", role: "operator", load: async () => (await import("../operator/CompanyForm.tsx")).FirstCompanyPage },
];

/** Under `#/c/{company}`. */
export const companyRoutes: Route[] = [
  { path: "/live", load: async () => (await import("../live/LivePage.tsx")).LivePage },
  { path: "/vehicles", load: async () => (await import("../day/VehiclesPage.tsx")).VehiclesPage },
  { path: "/vehicles/:vehicle/:date?", load: async () => (await import("../day/DayPage.tsx")).DayPage },
  { path: "/drivers", load: async () => (await import("../drivers/RankingPage.tsx")).RankingPage },
  { path: "/drivers/:driver", load: async () => (await import("../drivers/DriverPage.tsx")).DriverPage },
  { path: "/reports/:report?", load: async () => (await import("../reports/ReportsPage.tsx")).ReportsPage },
  { path: "/setup/:section?", role: "dispatcher", load: async () => (await import("../setup/SetupPage.tsx")).SetupPage },
  { path: "/start", role: "admin", load: async () => (await import("../setup/start/StartPage.tsx")).StartPage },
];
