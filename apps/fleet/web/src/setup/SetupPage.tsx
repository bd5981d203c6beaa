import "./setup.css";
import {
  BellRing,
  Building2,
  CalendarClock,
  Gauge,
  IdCard,
  KeyRound,
  type LucideIcon,
  RadioTower,
  ScrollText,
  Shapes,
  Truck,
  UserCog,
} from "lucide-preact";
import type { ComponentType } from "preact";
import { useLoad } from "../api/hooks.ts";
import type { Role } from "../api/types.ts";
import { Redirect } from "../app/Redirect.ts";
import type { PageProps } from "../app/router.ts";
import { can, companyLink } from "../app/session.ts";
import { Loaded } from "../ui/Feedback.tsx";
import { Page } from "../ui/Page.tsx";
import { Tabs } from "../ui/Tabs.tsx";
import { CompanyAudit } from "./access/Audit.tsx";
import { Keys } from "./access/Keys.tsx";
import { Users } from "./access/Users.tsx";
import { Alerts } from "./alerts/Alerts.tsx";
import { CompanySettings } from "./company/CompanySettings.tsx";
import { Devices } from "./fleet/Devices.tsx";
import { Drivers } from "./fleet/Drivers.tsx";
import { Vehicles } from "./fleet/Vehicles.tsx";
import { Shifts } from "./shifts/Shifts.tsx";
import { ThresholdSettings } from "./thresholds/ThresholdSettings.tsx";
import { sectionNames, sectionTexts, words } from "./words.ts";

/** The map's code is large, and only this section needs it. */
function Zones() {
  return <Loaded load={useLoad(() => import("./zones/Zones.tsx"), [])}>{(module) => <module.Zones />}</Loaded>;
}

type Section = { name: keyof typeof sectionNames; icon: LucideIcon; content: ComponentType<PageProps>; role?: Role };

const SECTIONS: Section[] = [
  { name: "vehicles", icon: Truck, content: Vehicles },
  { name: "devices", icon: RadioTower, content: Devices },
  { name: "drivers", icon: IdCard, content: Drivers },
  { name: "shifts", icon: CalendarClock, content: Shifts },
  { name: "zones", icon: Shapes, content: Zones },
  { name: "thresholds", icon: Gauge, content: ThresholdSettings },
  { name: "alerts", icon: BellRing, content: Alerts, role: "admin" },
  { name: "company", icon: Building2, content: CompanySettings, role: "admin" },
  { name: "users", icon: UserCog, content: Users, role: "admin" },
  { name: "keys", icon: KeyRound, content: Keys, role: "admin" },
  { name: "audit", icon: ScrollText, content: CompanyAudit, role: "admin" },
];

export function SetupPage(props: PageProps) {
  const allowed = SECTIONS.filter(({ role }) => !role || can(role));
  const section = allowed.find(({ name }) => name === props.params.section);
  if (!section) return <Redirect to={companyLink(can("admin") ? "/setup/vehicles" : "/setup/shifts")} />;

  const tabs = allowed.map(({ name, icon: Icon }) => ({
    value: name,
    href: companyLink(`/setup/${name}`),
    label: (
      <>
        <Icon aria-hidden />
        {sectionNames[name]}
      </>
    ),
  }));
  return (
    <div class="setup">
      <Tabs label={words.setup} tabs={tabs} value={section.name} />
      <Page title={sectionNames[section.name]} subtitle={sectionTexts[section.name]}>
        <section.content {...props} />
      </Page>
    </div>
  );
}
