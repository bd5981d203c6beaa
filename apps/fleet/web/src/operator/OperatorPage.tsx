import { UserCog } from "lucide-preact";
import { allPages, api, data } from "../api/client.ts";
import { useLoad } from "../api/hooks.ts";
import { usePages } from "../api/usePages.ts";
import { Redirect } from "../app/Redirect.ts";
import type { PageProps } from "../app/router.ts";
import { companies } from "../app/session.ts";
import { common } from "../i18n/common.ts";
import { Audit } from "../setup/access/Audit.tsx";
import { InvitationForm, isMe, nameColumn, seenColumn, type User } from "../setup/access/people.tsx";
import { words as accessWords } from "../setup/access/words.ts";
import { Notice } from "../ui/Feedback.tsx";
import { type EditorProps, ManagedList } from "../ui/ManagedList.tsx";
import { optionsOf } from "../ui/options.ts";
import { Page } from "../ui/Page.tsx";
import { Tabs } from "../ui/Tabs.tsx";
import { Companies } from "./Companies.tsx";
import { UnknownDevices } from "./UnknownDevices.tsx";
import { sectionNames, words } from "./words.ts";

const SECTIONS = { companies: Companies, operators: Operators, devices: UnknownDevices, audit: WholeAudit };

export function OperatorPage({ params }: PageProps) {
  const tabs = optionsOf(sectionNames).map((tab) => ({ ...tab, href: `#/operator/${tab.value}` }));
  const section = tabs.find(({ value }) => value === params.section)?.value;
  if (!section) return <Redirect to="#/operator/companies" />;
  const Content = SECTIONS[section];
  return (
    <Page title={words.operator} subtitle={words.operatorText}>
      <Tabs label={words.operator} tabs={tabs} value={section} />
      <Content />
    </Page>
  );
}

function Operators() {
  return (
    <ManagedList<User>
      label={sectionNames.operators}
      list={useLoad(() => allPages((query) => api.GET("/api/operators", { params: { query } })), [])}
      nameOf={({ name }) => name}
      keywords={({ email }) => [email]}
      columns={[nameColumn(), seenColumn()]}
      empty={{ icon: UserCog, title: accessWords.noUsers }}
      editor={{ form: OperatorForm, add: words.inviteOperator, onlyAdds: true }}
      removal={{
        effect: accessWords.userRemoval,
        spares: isMe,
        remove: ({ id }) => api.DELETE("/api/operators/{user}", { params: { path: { user: id } } }),
      }}
    />
  );
}

function OperatorForm(props: EditorProps<User>) {
  return (
    <InvitationForm {...props} invite={(body) => data(api.POST("/api/operators", { body }))}>
      <Notice tone="warn">{words.operatorWarning}</Notice>
    </InvitationForm>
  );
}

function WholeAudit() {
  const names = new Map(companies.value.map(({ id, name }) => [id, name]));
  return (
    <Audit
      pages={usePages((query) => api.GET("/api/audit", { params: { query } }), [])}
      extra={[{ title: common.company, cell: ({ company_id }) => company_id && (names.get(company_id) ?? `#${company_id}`) }]}
    />
  );
}
