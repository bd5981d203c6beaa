import "./audit.css";
import { ScrollText } from "lucide-preact";
import { api } from "../../api/client.ts";
import type { Schemas } from "../../api/types.ts";
import { type Pages, usePages } from "../../api/usePages.ts";
import { here } from "../../app/session.ts";
import { common } from "../../i18n/common.ts";
import { formatDateTime } from "../../i18n/format.ts";
import { Badge, Empty, Loaded } from "../../ui/Feedback.tsx";
import { MoreRows } from "../../ui/MoreRows.tsx";
import { type Column, Table } from "../../ui/Table.tsx";
import { sectionNames } from "../words.ts";
import { actionName } from "./actions.ts";
import { words } from "./words.ts";

type Entry = Schemas["AuditEntry"];

export function CompanyAudit() {
  return (
    <Audit pages={usePages((query) => api.GET("/api/companies/{company}/audit", { params: { path: here(), query } }), [])} />
  );
}

/** It is headed by what names its subject. */
function Details({ details, path }: Entry) {
  const fields = Object.entries(details ?? {});
  const subject = fields.find(([name]) => ["name", "email", "identity", "url", "removed"].includes(name))?.[1];
  return (
    <details class="audit-details">
      <summary>{typeof subject === "string" ? subject : <span class="muted">{words.details}</span>}</summary>
      <code>{[path, ...fields.map(([name, value]) => `${name}: ${JSON.stringify(value)}`)].join("\n")}</code>
    </details>
  );
}

export function Audit({ pages, extra = [] }: { pages: Pages<Entry>; extra?: Column<Entry>[] }) {
  const columns: Column<Entry>[] = [
    { title: common.time, cell: ({ time }) => formatDateTime(time) },
    ...extra,
    {
      title: words.actor,
      cell: ({ actor, address }) => (
        <>
          {actor}
          <small>{address}</small>
        </>
      ),
    },
    {
      title: words.action,
      kind: "title",
      cell: ({ action, is_refused }) => (
        <>
          {actionName(action)} {is_refused && <Badge tone="bad">{words.refused}</Badge>}
        </>
      ),
    },
    { title: words.details, cell: (entry) => <Details {...entry} /> },
  ];
  return (
    <div class="card flush managed-list audit">
      <Loaded load={pages}>
        {(entries) => (
          <Table
            label={sectionNames.audit}
            columns={columns}
            rows={entries}
            rowKey={({ id }) => id}
            pageSize={Infinity}
            empty={<Empty icon={ScrollText} title={words.noEntries} />}
          />
        )}
      </Loaded>
      <MoreRows pages={pages} />
    </div>
  );
}
