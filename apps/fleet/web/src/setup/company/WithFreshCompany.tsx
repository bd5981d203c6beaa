import type { VNode } from "preact";
import { useLoad } from "../../api/hooks.ts";
import { reloadCompanies } from "../../app/session.ts";
import { Loaded } from "../../ui/Feedback.tsx";

/** For forms: what was loaded at log-in could undo what another admin has changed since. */
export function WithFreshCompany({ children }: { children: () => VNode }) {
  const load = useLoad(() => reloadCompanies().then(() => true), []);
  return <Loaded load={load}>{children}</Loaded>;
}
