import { Mail, Send, Webhook as WebhookIcon } from "lucide-preact";
import { useState } from "preact/hooks";
import { allPages, api, data } from "../../api/client.ts";
import { useLoad } from "../../api/hooks.ts";
import type { Schemas } from "../../api/types.ts";
import { here, site } from "../../app/session.ts";
import { common } from "../../i18n/common.ts";
import { formatAgo, formatNumber } from "../../i18n/format.ts";
import { LANGUAGE_NAMES, language } from "../../i18n/language.ts";
import { kindName } from "../../i18n/terms.ts";
import { ActionButton } from "../../ui/ActionButton.tsx";
import { Badge, Notice } from "../../ui/Feedback.tsx";
import { TextField } from "../../ui/Field.tsx";
import { Form } from "../../ui/Form.tsx";
import { LanguageField } from "../../ui/LanguageField.tsx";
import { type EditorProps, ManagedList } from "../../ui/ManagedList.tsx";
import { toast } from "../../ui/toast.tsx";
import { useDraft } from "../../ui/useDraft.ts";
import { Handover } from "../Handover.tsx";
import { KindsField } from "./KindsField.tsx";
import { words } from "./words.ts";

type Webhook = Schemas["Webhook"];
type Recipient = Schemas["Recipient"];

const REFRESH = { refreshMs: 15_000 };

const aboutWebhook = ({ id }: Webhook) => ({ params: { path: { ...here(), webhook: id } } });
const aboutRecipient = ({ id }: Recipient) => ({ params: { path: { ...here(), recipient: id } } });

function kindsText({ kinds }: Webhook | Recipient): string {
  const first = kinds.slice(0, 2).map(kindName).join(" · ");
  return kinds.length > 2 ? words.someKinds(first, kinds.length - 2) : first || words.allKinds;
}

function State({ delivered_time, failure, waiting }: Pick<Webhook, "delivered_time" | "failure"> & { waiting?: number }) {
  const notes = [
    failure?.cause,
    (failure || delivered_time) && formatAgo(failure?.time ?? delivered_time),
    waiting && words.waiting(formatNumber(waiting)),
  ];
  return (
    <>
      {failure ? (
        <Badge tone="bad">{words.failing}</Badge>
      ) : delivered_time ? (
        <Badge tone="good">{words.delivered}</Badge>
      ) : (
        <Badge>{words.unused}</Badge>
      )}
      <small>{notes.filter(Boolean).join(" · ")}</small>
    </>
  );
}

function TestButton({
  name,
  test,
}: {
  name: string;
  test: () => Promise<{ data?: { is_delivered: boolean; cause: string | null } }>;
}) {
  async function send() {
    const { is_delivered, cause } = await data(test());
    if (is_delivered) toast(words.testDelivered);
    else toast(words.testFailed, { tone: "bad", detail: cause ?? undefined });
  }
  return <ActionButton small variant="quiet" icon={Send} label={words.test(name)} act={send} />;
}

export function Alerts() {
  const params = <Query,>(query: Query) => ({ params: { path: here(), query } });
  const webhooks = useLoad(() => allPages((page) => api.GET("/api/companies/{company}/webhooks", params(page))), [], REFRESH);
  const recipients = useLoad(() => allPages((page) => api.GET("/api/companies/{company}/recipients", params(page))), [], REFRESH);
  return (
    <>
      {!site.value?.has_mail && <Notice tone="warn">{words.noMail}</Notice>}
      <ManagedList<Recipient>
        label={words.mail}
        heading={{ text: words.mailText }}
        list={recipients}
        nameOf={({ email }) => email}
        columns={[
          { title: common.email, cell: ({ email }) => email },
          { title: common.language, cell: (recipient) => LANGUAGE_NAMES[recipient.language] },
          { title: words.kinds, cell: kindsText },
          { title: words.state, cell: (recipient) => <State {...recipient} /> },
        ]}
        empty={{ icon: Mail, title: words.noRecipients }}
        rowActions={(row) => (
          <TestButton
            name={row.email}
            test={() => api.POST("/api/companies/{company}/recipients/{recipient}/test", aboutRecipient(row))}
          />
        )}
        editor={{ form: RecipientForm, add: words.addRecipient, isWide: true }}
        removal={{ remove: (row) => api.DELETE("/api/companies/{company}/recipients/{recipient}", aboutRecipient(row)) }}
      />
      <ManagedList<Webhook>
        label={words.webhooks}
        heading={{ text: words.webhooksText }}
        list={webhooks}
        nameOf={({ url }) => url}
        columns={[
          { title: words.url, cell: ({ url }) => url },
          { title: words.kinds, cell: kindsText },
          { title: words.state, cell: (webhook) => <State {...webhook} /> },
        ]}
        empty={{ icon: WebhookIcon, title: words.noWebhooks }}
        rowActions={(row) => (
          <TestButton
            name={row.url}
            test={() => api.POST("/api/companies/{company}/webhooks/{webhook}/test", aboutWebhook(row))}
          />
        )}
        editor={{ form: WebhookForm, add: words.addWebhook, isWide: true }}
        removal={{ remove: (row) => api.DELETE("/api/companies/{company}/webhooks/{webhook}", aboutWebhook(row)) }}
      />
    </>
  );
}

function RecipientForm({ row, onSaved, onCancel }: EditorProps<Recipient>) {
  const [body, bind] = useDraft({ email: row?.email ?? "", language: row?.language ?? language.value, kinds: row?.kinds ?? [] });
  const save = () =>
    row
      ? api.PUT("/api/companies/{company}/recipients/{recipient}", { ...aboutRecipient(row), body })
      : api.POST("/api/companies/{company}/recipients", { params: { path: here() }, body });
  return (
    <Form onSubmit={() => save().then(onSaved)} onCancel={onCancel}>
      <div class="columns">
        <TextField label={common.email} type="email" autocomplete="off" required {...bind("email")} />
        <LanguageField {...bind("language")} />
      </div>
      <KindsField {...bind("kinds")} />
    </Form>
  );
}

function WebhookForm({ row, onSaved, onCancel }: EditorProps<Webhook>) {
  const [body, bind] = useDraft({ url: row?.url ?? "", kinds: row?.kinds ?? [] });
  const [secret, setSecret] = useState<string>();
  if (secret) return <Handover label={words.secret} hint={words.secretHint} secret={secret} onDone={onSaved} />;

  async function save() {
    if (row) await api.PUT("/api/companies/{company}/webhooks/{webhook}", { ...aboutWebhook(row), body }).then(onSaved);
    else setSecret((await data(api.POST("/api/companies/{company}/webhooks", { params: { path: here() }, body }))).secret);
  }
  return (
    <Form onSubmit={save} onCancel={onCancel}>
      <TextField label={words.url} type="url" required placeholder="https://example.com/fleet" {...bind("url")} />
      <KindsField {...bind("kinds")} />
    </Form>
  );
}
