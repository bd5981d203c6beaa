// What the lists of a company's users and of the operators share.

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Schemas } from "../../api/types.ts";
import { me } from "../../app/session.ts";
import { common } from "../../i18n/common.ts";
import { formatAgo, formatDateTime } from "../../i18n/format.ts";
import { type Language, language } from "../../i18n/language.ts";
import { CopyField } from "../../ui/CopyField.tsx";
import { Badge, Notice } from "../../ui/Feedback.tsx";
import { TextField } from "../../ui/Field.tsx";
import { Form } from "../../ui/Form.tsx";
import { LanguageField } from "../../ui/LanguageField.tsx";
import type { EditorProps } from "../../ui/ManagedList.tsx";
import type { Column } from "../../ui/Table.tsx";
import { useDraft } from "../../ui/useDraft.ts";
import { words as setupWords } from "../words.ts";
import { words } from "./words.ts";

export type User = Schemas["User"];
export type Invitation = Schemas["Invitation"];

export const isMe = ({ id }: User) => id === me.value?.user?.id;

export const nameColumn = (): Column<User> => ({
  title: words.personName,
  sortBy: ({ name }) => name,
  cell: (user) => (
    <>
      {user.name} {isMe(user) && <Badge tone="info">{words.you}</Badge>}
      <small>{user.email}</small>
    </>
  ),
});

export const seenColumn = (): Column<User> => ({
  title: words.lastSeen,
  sortBy: ({ seen_time }) => seen_time,
  cell: ({ has_password, seen_time }) => (has_password ? formatAgo(seen_time) : <Badge tone="warn">{words.invited}</Badge>),
});

export function PasswordLink({ user, link, onDone }: Invitation & { onDone: () => void }) {
  return (
    <Form submit={setupWords.done} onSubmit={onDone}>
      <Notice tone={link.is_mailed ? "good" : "info"}>{(link.is_mailed ? words.mailed : words.notMailed)(user.email)}</Notice>
      <CopyField label={words.link} hint={words.linkHint(formatDateTime(link.end_time))} value={link.url} takesFocus />
    </Form>
  );
}

type Props = EditorProps<User> & {
  invite: (person: { email: string; name: string; language: Language }) => Promise<Invitation>;
  children?: ComponentChildren;
};

export function InvitationForm({ invite, children, onSaved, onCancel }: Props) {
  const [person, bind] = useDraft({ email: "", name: "", language: language.value });
  const [invitation, setInvitation] = useState<Invitation>();
  if (invitation) return <PasswordLink {...invitation} onDone={onSaved} />;
  return (
    <Form submit={words.sendInvitation} onSubmit={() => invite(person).then(setInvitation)} onCancel={onCancel}>
      <TextField label={common.email} type="email" autocomplete="off" required {...bind("email")} />
      <TextField label={words.personName} autocomplete="off" required {...bind("name")} />
      {children}
      <LanguageField {...bind("language")} />
    </Form>
  );
}
