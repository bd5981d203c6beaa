import { BookOpen, KeyRound } from "lucide-preact";
import { useState } from "preact/hooks";
import { allPages, api, apiUrl, data } from "../../api/client.ts";
import { useLoad } from "../../api/hooks.ts";
import type { Role, Schemas } from "../../api/types.ts";
import { here } from "../../app/session.ts";
import { formatAgo, formatDateTime } from "../../i18n/format.ts";
import { roleNames } from "../../i18n/terms.ts";
import { LinkButton } from "../../ui/Button.tsx";
import { TextField } from "../../ui/Field.tsx";
import { Form } from "../../ui/Form.tsx";
import { type EditorProps, ManagedList } from "../../ui/ManagedList.tsx";
import { useDraft } from "../../ui/useDraft.ts";
import { Handover } from "../Handover.tsx";
import { sectionNames } from "../words.ts";
import { RoleField } from "./RoleField.tsx";
import { words } from "./words.ts";

type Key = Schemas["Key"];

export function Keys() {
  return (
    <ManagedList<Key>
      label={sectionNames.keys}
      list={useLoad(() => allPages((query) => api.GET("/api/companies/{company}/keys", { params: { path: here(), query } })), [])}
      nameOf={({ name }) => name}
      columns={[
        { title: words.keyName, cell: ({ name }) => name },
        { title: words.role, cell: ({ role }) => roleNames[role] },
        { title: words.made, cell: ({ start_time }) => formatDateTime(start_time) },
        { title: words.lastUsed, cell: ({ seen_time }) => formatAgo(seen_time) },
      ]}
      empty={{ icon: KeyRound, title: words.noKeys }}
      actions={
        <LinkButton icon={BookOpen} href={apiUrl("/api/openapi.json")} target="_blank">
          {words.openApi}
        </LinkButton>
      }
      editor={{ form: KeyForm, add: words.addKey, onlyAdds: true }}
      removal={{
        effect: words.keyRemoval,
        remove: ({ id }) => api.DELETE("/api/companies/{company}/keys/{key}", { params: { path: { ...here(), key: id } } }),
      }}
    />
  );
}

function KeyForm({ onSaved, onCancel }: EditorProps<Key>) {
  const [body, bind] = useDraft<{ name: string; role: Role }>({ name: "", role: "read_only" });
  const [secret, setSecret] = useState<string>();
  if (secret) return <Handover label={words.key} hint={words.keyHint} secret={secret} onDone={onSaved} />;

  const add = async () =>
    setSecret((await data(api.POST("/api/companies/{company}/keys", { params: { path: here() }, body }))).secret);
  return (
    <Form submit={words.addKey} onSubmit={add} onCancel={onCancel}>
      <TextField label={words.keyName} required {...bind("name")} />
      <RoleField {...bind("role")} />
    </Form>
  );
}
