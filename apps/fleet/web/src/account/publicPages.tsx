// The ways in for somebody who has no password.

import { useState } from "preact/hooks";
import { api, data } from "../api/client.ts";
import { Redirect } from "../app/Redirect.ts";
import { navigate, type PageProps } from "../app/router.ts";
import { companies, me, site, startSession } from "../app/session.ts";
import { common } from "../i18n/common.ts";
import { language } from "../i18n/language.ts";
import { Notice } from "../ui/Feedback.tsx";
import { TextField } from "../ui/Field.tsx";
import { Form } from "../ui/Form.tsx";
import { PublicPage } from "../ui/PublicPage.tsx";
import { useDraft } from "../ui/useDraft.ts";
import { NewPassword } from "./NewPassword.tsx";
import { words } from "./words.ts";

export function FirstOperatorPage({ params: { token = "" } }: PageProps) {
  const [person, bind] = useDraft({ name: "", email: "", password: "" });
  if (me.value) return <Redirect to={companies.value.length ? "#/" : "#/first-company"} />;

  const create = async () =>
    startSession(await data(api.POST("/api/setup", { body: { ...person, token, language: language.value } })));
  return (
    <PublicPage title={words.welcome}>
      {site.value?.needs_setup ? (
        <Form submit={words.createAccount} onSubmit={create}>
          <p class="muted">{words.firstOperator}</p>
          <TextField label={words.yourName} autocomplete="name" required {...bind("name")} />
          <TextField label={common.email} type="email" autocomplete="username" required {...bind("email")} />
          <NewPassword label={common.password} {...bind("password")} />
        </Form>
      ) : (
        <>
          <Notice>{words.alreadySetUp}</Notice>
          <a href="#/login">{words.toLogIn}</a>
        </>
      )}
    </PublicPage>
  );
}

export function PasswordPage({ params: { token = "" } }: PageProps) {
  const [password, setPassword] = useState("");
  async function save() {
    await startSession(await data(api.POST("/api/password", { body: { token, password } })));
    navigate("#/", { replace: true });
  }
  return (
    <PublicPage title={words.choosePassword}>
      <Form submit={words.setPassword} onSubmit={save}>
        <NewPassword label={words.newPassword} value={password} onValue={setPassword} />
      </Form>
      <a href="#/forgot">{words.newLink}</a>
    </PublicPage>
  );
}

export function ForgotPage() {
  const [email, setEmail] = useState("");
  const [isSent, setSent] = useState(false);
  const ask = () => api.POST("/api/password-resets", { body: { email } }).then(() => setSent(true));
  return (
    <PublicPage title={words.forgot}>
      {!site.value?.has_mail ? (
        <Notice>{words.askAdmin}</Notice>
      ) : isSent ? (
        <Notice tone="good">{words.linkSent(email)}</Notice>
      ) : (
        <Form submit={words.sendLink} onSubmit={ask}>
          <TextField label={common.email} type="email" autocomplete="username" required value={email} onValue={setEmail} />
        </Form>
      )}
      <a href="#/login">{words.toLogIn}</a>
    </PublicPage>
  );
}
