import "./layout.css";
import { Building2, CircleUser, FileText, LogOut, type LucideIcon, MapIcon, Settings, Truck, Users } from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { Company } from "../api/types.ts";
import { common } from "../i18n/common.ts";
import { toastError } from "../ui/toast.tsx";
import { Bell } from "../warnings/Bell.tsx";
import logo from "./logo.svg";
import { address, navigate } from "./router.ts";
import { can, companies, currentCompany, homeCompany, logOut } from "./session.ts";
import { words } from "./words.ts";

export function Layout({ children }: { children: ComponentChildren }) {
  const company = homeCompany();
  const base = `/c/${company?.id}`;
  return (
    <div class="layout">
      <header class="top-bar">
        <a class="brand" href="#/">
          <img src={logo} alt="Fleet" width={28} height={28} />
        </a>
        {company && <CompanyChoice company={company} />}
        <div class="top-bar-end">
          {currentCompany.value && <Bell key={currentCompany.value.id} />}
          {can("operator") && <NavLink path="/operator" icon={Building2} label={words.operator} />}
          <NavLink path="/account" icon={CircleUser} label={words.account} />
          <button type="button" class="nav-link" title={words.logOut} onClick={() => logOut().catch(toastError)}>
            <LogOut aria-hidden />
            <span>{words.logOut}</span>
          </button>
        </div>
      </header>
      {company && (
        <nav class="main-nav" aria-label={words.navigation}>
          <NavLink path={`${base}/live`} icon={MapIcon} label={words.live} />
          <NavLink path={`${base}/vehicles`} icon={Truck} label={words.vehicles} />
          <NavLink path={`${base}/drivers`} icon={Users} label={words.drivers} />
          <NavLink path={`${base}/reports`} icon={FileText} label={words.reports} />
          {can("dispatcher") && <NavLink path={`${base}/setup`} icon={Settings} label={words.setup} />}
        </nav>
      )}
      <main>{children}</main>
    </div>
  );
}

function NavLink({ path, icon: Icon, label }: { path: string; icon: LucideIcon; label: string }) {
  const isCurrent = `${address.value.path}/`.startsWith(`${path}/`);
  return (
    <a class="nav-link" href={`#${path}`} title={label} aria-current={isCurrent ? "page" : undefined}>
      <Icon aria-hidden />
      <span>{label}</span>
    </a>
  );
}

function CompanyChoice({ company }: { company: Company }) {
  if (companies.value.length < 2) return <strong class="company-name truncate">{company.name}</strong>;
  return (
    <select
      class="company-name truncate"
      aria-label={common.company}
      value={company.id}
      onChange={(event) => navigate(`#/c/${event.currentTarget.value}/live`)}
    >
      {companies.value.map(({ id, name }) => (
        <option key={id} value={id}>
          {name}
        </option>
      ))}
    </select>
  );
}
