import { Link2, LogOut, UserCog } from "lucide-preact";
import { useState } from "preact/hooks";
import { allPages, api, data } from "../../api/client.ts";
import { useLoad } from "../../api/hooks.ts";
import type { Role } from "../../api/types.ts";
import { here } from "../../app/session.ts";
import { roleNames } from "../../i18n/terms.ts";
import { ActionButton } from "../../ui/ActionButton.tsx";
import { confirm, Dialog } from "../../ui/Dialog.tsx";
import { TextField } from "../../ui/Field.tsx";
import { Form } from "../../ui/Form.tsx";
import { type EditorProps, ManagedList } from "../../ui/ManagedList.tsx";
import { toast } from "../../ui/toast.tsx";
import { useDraft } from "../../ui/useDraft.ts";
import { sectionNames } from "../words.ts";
import { type Invitation, InvitationForm, isMe, nameColumn, PasswordLink, seenColumn, type User } from "./people.tsx";
import { RoleField } from "./RoleField.tsx";
import { words } from "./words.ts";

const about = ({ id }: User) => ({ params: { path: { ...here(), user: id } } });

async function endSessions(user: User) {
  if (!(await confirm({ title: words.endSessions(user.name), text: words.endSessionsText, action: words.logOut }))) return;
  await api.DELETE("/api/companies/{company}/users/{user}/sessions", about(user));
  toast(words.loggedOut);
}

export function Users() {
  const list = useLoad(
    () => allPages((query) => api.GET("/api/companies/{company}/users", { params: { path: here(), query } })),
    [],
  );
  const [reset, setReset] = useState<Invitation>();
  const close = () => setReset(undefined);
  const makeLink = async (user: User) =>
    setReset({ user, link: await data(api.POST("/api/companies/{company}/users/{user}/password-link", about(user))) });
  return (
    <>
      <ManagedList<User>
        label={sectionNames.users}
        list={list}
        nameOf={({ name }) => name}
        keywords={({ email, role }) => [email, roleNames[role]]}
        columns={[
          nameColumn(),
          { title: words.role, cell: ({ role }) => roleNames[role], sortBy: ({ role }) => role },
          seenColumn(),
        ]}
        empty={{ icon: UserCog, title: words.noUsers }}
        rowActions={(user) =>
          !isMe(user) && (
            <>
              <ActionButton small variant="quiet" icon={Link2} label={words.makeLink(user.name)} act={() => makeLink(user)} />
              <ActionButton
                small
                variant="quiet"
                icon={LogOut}
                label={words.endSessions(user.name)}
                act={() => endSessions(user)}
              />
            </>
          )
        }
        editor={{ form: UserForm, add: words.invite }}
        removal={{
          effect: words.userRemoval,
          spares: isMe,
          remove: (user) => api.DELETE("/api/companies/{company}/users/{user}", about(user)),
        }}
      />
      {reset && (
        <Dialog title={words.makeLink(reset.user.name)} onClose={close}>
          <PasswordLink {...reset} onDone={close} />
        </Dialog>
      )}
    </>
  );
}

function UserForm(props: EditorProps<User>) {
  const { row, onSaved, onCancel } = props;
  const [body, bind] = useDraft<{ name: string; role: Role }>({ name: row?.name ?? "", role: row?.role ?? "dispatcher" });
  if (!row) {
    return (
      <InvitationForm
        {...props}
        invite={(person) =>
          data(api.POST("/api/companies/{company}/users", { params: { path: here() }, body: { ...person, role: body.role } }))
        }
      >
        <RoleField {...bind("role")} />
      </InvitationForm>
    );
  }
  return (
    <Form
      onSubmit={() => api.PUT("/api/companies/{company}/users/{user}", { ...about(row), body }).then(onSaved)}
      onCancel={onCancel}
    >
      <TextField label={words.personName} required {...bind("name")} />
      <RoleField disabled={isMe(row)} {...bind("role")} />
    </Form>
  );
}
