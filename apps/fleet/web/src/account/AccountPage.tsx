import { useState } from "preact/hooks";
import { allPages, api, data } from "../api/client.ts";
import { type Load, useLoad } from "../api/hooks.ts";
import type { Schemas } from "../api/types.ts";
import { me, startSession } from "../app/session.ts";
import { common } from "../i18n/common.ts";
import { formatAgo, formatDateTime, UNKNOWN } from "../i18n/format.ts";
import { roleNames } from "../i18n/terms.ts";
import { ActionButton } from "../ui/ActionButton.tsx";
import { Badge, Loaded } from "../ui/Feedback.tsx";
import { TextField } from "../ui/Field.tsx";
import { Form } from "../ui/Form.tsx";
import { LanguageField } from "../ui/LanguageField.tsx";
import { Card, Page } from "../ui/Page.tsx";
import { Table } from "../ui/Table.tsx";
import { toast } from "../ui/toast.tsx";
import { useDraft } from "../ui/useDraft.ts";
import { NewPassword } from "./NewPassword.tsx";
import { words } from "./words.ts";

export function AccountPage() {
  // A new password empties its form, and ends sessions.
  const [changes, setChanges] = useState(0);
  const noteChange = () => setChanges(changes + 1);
  const sessions = useLoad(() => allPages((query) => api.GET("/api/me/sessions", { params: { query } })), [changes]);
  const user = me.value?.user;
  if (!user) return null;
  return (
    <Page title={words.account} subtitle={`${user.email} · ${roleNames[user.role]}`}>
      <div class="columns" style={{ "--column": "340px" }}>
        <Profile user={user} />
        <Password key={changes} onChanged={noteChange} />
      </div>
      <Sessions sessions={sessions} />
    </Page>
  );
}

function Profile({ user }: { user: Schemas["User"] }) {
  const [body, bind] = useDraft({ name: user.name, language: user.language });
  async function save() {
    await api.PUT("/api/me", { body });
    await startSession(await data(api.GET("/api/me")));
    toast(common.saved);
  }
  return (
    <Card title={words.profile}>
      <Form onSubmit={save}>
        <TextField label={words.yourName} autocomplete="name" required {...bind("name")} />
        <LanguageField {...bind("language")} />
      </Form>
    </Card>
  );
}

function Password({ onChanged }: { onChanged: () => void }) {
  const [body, bind] = useDraft({ old_password: "", password: "" });
  async function save() {
    await api.PUT("/api/me/password", { body });
    toast(words.passwordChanged);
    onChanged();
  }
  return (
    <Card title={common.password} subtitle={words.changeEnds}>
      <Form submit={words.changePassword} onSubmit={save}>
        <TextField label={words.oldPassword} type="password" autocomplete="current-password" required {...bind("old_password")} />
        <NewPassword label={words.newPassword} {...bind("password")} />
      </Form>
    </Card>
  );
}

// Each browser's User-Agent also names those after it, and Android's names Linux.
const BROWSERS = {
  Edg: "Edge",
  OPR: "Opera",
  Firefox: "Firefox",
  FxiOS: "Firefox",
  CriOS: "Chrome",
  Chrome: "Chrome",
  Safari: "Safari",
};
const SYSTEMS = {
  Windows: "Windows",
  Android: "Android",
  iPhone: "iPhone",
  iPad: "iPad",
  Macintosh: "macOS",
  CrOS: "ChromeOS",
  Linux: "Linux",
};

function browserName(userAgent: string): string {
  const names = [BROWSERS, SYSTEMS].flatMap(
    (known) => Object.entries(known).find(([sign]) => userAgent.includes(sign))?.[1] ?? [],
  );
  return names.join(" · ") || userAgent || UNKNOWN;
}

function Sessions({ sessions }: { sessions: Load<Schemas["Session"][]> }) {
  const end = (session: number) =>
    api.DELETE("/api/me/sessions/{session}", { params: { path: { session } } }).then(sessions.reload);
  return (
    <Card title={words.sessions} flush>
      <Loaded load={sessions}>
        {(rows) => (
          <Table
            label={words.sessions}
            rows={rows}
            rowKey={({ id }) => id}
            columns={[
              { title: words.browser, cell: ({ browser }) => browserName(browser) },
              { title: words.address, cell: ({ address }) => address },
              { title: words.loggedIn, cell: ({ start_time }) => formatDateTime(start_time) },
              { title: words.lastSeen, cell: ({ seen_time }) => formatAgo(seen_time) },
              {
                title: words.endSession,
                kind: "actions",
                cell: ({ id, is_current }) =>
                  is_current ? (
                    <Badge tone="good">{words.current}</Badge>
                  ) : (
                    <ActionButton small act={() => end(id)}>
                      {words.endSession}
                    </ActionButton>
                  ),
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
