import { signal } from "@preact/signals";
import { X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { address } from "../app/router.ts";
import { me } from "../app/session.ts";
import { common } from "../i18n/common.ts";
import { Button } from "./Button.tsx";
import { Form } from "./Form.tsx";

type Props = { title: string; onClose: () => void; wide?: boolean; children: ComponentChildren };

/** It is open for as long as it is rendered. */
export function Dialog({ title, onClose, wide, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const opener = document.activeElement;
    dialog.current?.showModal();
    // The browser gives the focus back only to a dialog that is closed, and not to one that is removed.
    return () => queueMicrotask(() => opener instanceof HTMLElement && opener.focus());
  }, []);
  return (
    <dialog ref={dialog} class={wide ? "dialog wide" : "dialog"} aria-labelledby={id} onClose={onClose}>
      <h2 id={id}>{title}</h2>
      {children}
      <div class="dialog-close">
        <Button variant="quiet" icon={X} label={common.close} onClick={onClose} />
      </div>
    </dialog>
  );
}

type Question = { title: string; text?: string; action: string; isDanger?: boolean };

const asked = signal<(Question & { resolve: (isConfirmed: boolean) => void }) | null>(null);

/** Asks the user, and tells whether they agreed. */
export function confirm(question: Question): Promise<boolean> {
  return new Promise((resolve) => {
    asked.value = { ...question, resolve };
  });
}

export function Confirmations() {
  // An answer on another page, or from another user, could act on another company.
  useLayoutEffect(() => {
    asked.peek()?.resolve(false);
    asked.value = null;
  }, [address.value.path, me.value]);
  const question = asked.value;
  if (!question) return null;
  const answer = (isConfirmed: boolean) => () => {
    asked.value = null;
    question.resolve(isConfirmed);
  };
  return (
    <Dialog title={question.title} onClose={answer(false)}>
      <Form submit={question.action} isDanger={question.isDanger} onSubmit={answer(true)} onCancel={answer(false)}>
        {question.text && <p>{question.text}</p>}
      </Form>
    </Dialog>
  );
}
