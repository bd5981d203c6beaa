// Who is logged in, and which company they are looking at.

import { batch, signal } from "@preact/signals";
import { allPages, api, apiEvents, data, type Query, withQuery } from "../api/client.ts";
import { hasCode } from "../api/errors.ts";
import type { Company, Me, Role, Site } from "../api/types.ts";
import { language } from "../i18n/language.ts";

export const site = signal<Site | null>(null);
export const me = signal<Me | null>(null);
/** All of them for an operator, and else the user's own. */
export const companies = signal<Company[]>([]);
/** That of the page's address. */
export const currentCompany = signal<Company | null>(null);

let lastCompany: Company | null = null;

export function enterCompany(entered: Company | null) {
  lastCompany = entered ?? lastCompany;
  currentCompany.value = entered;
}

/** For the pages under `#/c/{company}`. A page that is being left still gets its company. */
export function company(): Company {
  const found = currentCompany.value ?? lastCompany;
  if (!found) throw new Error("this page has no company");
  return found;
}

/** The company that the navigation leads to, also from pages that have none. */
export function homeCompany(): Company | undefined {
  const id = (currentCompany.value ?? lastCompany)?.id;
  return companies.value.find((known) => known.id === id) ?? companies.value[0];
}

/** The path parameters of a call under `/api/companies/{company}`. */
export const here = () => ({ company: company().id });

/** The address of one of the company's pages. */
export const companyLink = (path: string, query: Query = {}) => withQuery(`#/c/${company().id}${path}`, query);

const ROLES: Role[] = ["read_only", "dispatcher", "admin", "operator"];

/** Whether the user has this role, or a stronger one. */
export const can = (role: Role) => me.value !== null && ROLES.indexOf(me.value.role) >= ROLES.indexOf(role);

const loadCompanies = () => allPages((query) => api.GET("/api/companies", { params: { query } }));

/** Call it after adding, changing or removing a company. */
export async function reloadCompanies() {
  companies.value = await loadCompanies();
}

/** Call it with the answer of whatever logs in, and after a change to the user. */
export async function startSession(who: Me) {
  const theirs = await loadCompanies();
  batch(() => {
    companies.value = theirs;
    me.value = who;
    if (who.user) language.value = who.user.language;
    if (site.value?.needs_setup) site.value = { ...site.value, needs_setup: false };
  });
}

/** Finds out what the server is like, and whether the browser still has a session. */
export async function resumeSession() {
  const resume = data(api.GET("/api/me")).then(startSession, (error) => {
    if (!hasCode(error, "not_logged_in")) throw error;
  });
  [site.value] = await Promise.all([data(api.GET("/api/site")), resume]);
  return true;
}

function forgetSession() {
  batch(() => {
    me.value = null;
    companies.value = [];
  });
}

export async function logOut() {
  await api.DELETE("/api/session");
  location.hash = "#/login";
  forgetSession();
}

apiEvents.addEventListener("logged-out", forgetSession);
