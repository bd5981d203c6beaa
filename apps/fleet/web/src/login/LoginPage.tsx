import { useState } from "preact/hooks";
import { api, data } from "../api/client.ts";
import { Redirect } from "../app/Redirect.ts";
import type { PageProps } from "../app/router.ts";
import { me, site, startSession } from "../app/session.ts";
import { common } from "../i18n/common.ts";
import { Notice } from "../ui/Feedback.tsx";
import { TextField } from "../ui/Field.tsx";
import { Form } from "../ui/Form.tsx";
import { PublicPage } from "../ui/PublicPage.tsx";
import { words } from "./words.ts";

export function LoginPage({ query }: PageProps) {
  const [email, setEmail] = useState("");
  const [password, setPassword] = useState("");
  const next = query.get("next");
  if (me.value) return <Redirect to={next?.startsWith("#/") ? next : "#/"} />;

  const logIn = async () => startSession(await data(api.POST("/api/session", { body: { email, password } })));
  return (
    <PublicPage title={words.logIn}>
      {site.value?.needs_setup && <Notice>{words.needsSetup}</Notice>}
      <Form submit={words.logIn} onSubmit={logIn}>
        <TextField label={common.email} type="email" autocomplete="username" required value={email} onValue={setEmail} />
        <TextField
          label={common.password}
          type="password"
          autocomplete="current-password"
          required
          value={password}
          onValue={setPassword}
        />
      </Form>
      <a href="#/forgot">{words.forgot}</a>
    </PublicPage>
  );
}
