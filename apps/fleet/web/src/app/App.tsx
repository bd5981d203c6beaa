import { CircleHelp, Lock } from "lucide-preact";
import { useErrorBoundary, useLayoutEffect } from "preact/hooks";
import { withQuery } from "../api/client.ts";
import { useLoad } from "../api/hooks.ts";
import { LinkButton } from "../ui/Button.tsx";
import { Confirmations } from "../ui/Dialog.tsx";
import { Empty, ErrorNotice, Loaded, Spinner } from "../ui/Feedback.tsx";
import { Toasts } from "../ui/toast.tsx";
import { Layout } from "./Layout.tsx";
import { Redirect } from "./Redirect.ts";
import { address, findRoute, type PageProps, type Route } from "./router.ts";
import { companyRoutes, publicRoutes, userRoutes } from "./routes.ts";
import { can, companies, currentCompany, enterCompany, homeCompany, me, resumeSession } from "./session.ts";
import { words } from "./words.ts";

export function App() {
  const session = useLoad(resumeSession, []);
  return (
    <>
      <Loaded load={session}>{() => <Screen />}</Loaded>
      <Confirmations />
      <Toasts />
    </>
  );
}

function Screen() {
  const { path, query } = address.value;
  const [, companyId, rest = ""] = /^\/c\/(\d+)(\/.*)?$/.exec(path) ?? [];
  const company = companies.value.find(({ id }) => String(id) === companyId) ?? null;
  useLayoutEffect(() => enterCompany(company), [company]);

  const open = findRoute(publicRoutes, path);
  if (open) return <RoutePage key={open.route.path} {...open} query={query} />;
  if (!me.value) return <Redirect to={withQuery("#/login", { next: path === "/" ? null : location.hash })} />;
  if (path === "/") {
    const home = homeCompany();
    return <Redirect to={home ? `#/c/${home.id}/live` : "#/operator"} />;
  }
  if (company && rest.length <= 1) return <Redirect to={`#/c/${company.id}/live`} />;

  const found = company ? findRoute(companyRoutes, rest) : findRoute(userRoutes, path);
  const isEntered = currentCompany.value?.id === company?.id;
  return (
    <Layout>
      {isEntered && (found ? <RoutePage key={`${companyId} ${found.route.path}`} {...found} query={query} /> : <DeadEnd />)}
    </Layout>
  );
}

function RoutePage({ route, ...props }: PageProps & { route: Route }) {
  const page = useLoad(route.load, []);
  const [crash] = useErrorBoundary(console.error);
  const error = crash ?? page.error;
  // After an upgrade of the server, only a new index.html knows the pages' files.
  if (error) return <ErrorNotice error={error} retry={() => location.reload()} />;
  if (route.role && !can(route.role)) return <DeadEnd isForbidden />;
  return page.data ? <page.data {...props} /> : <Spinner />;
}

function DeadEnd({ isForbidden = false }) {
  return (
    <Empty icon={isForbidden ? Lock : CircleHelp} title={isForbidden ? words.notAllowed : words.noPage}>
      <LinkButton href="#/">{words.home}</LinkButton>
    </Empty>
  );
}
