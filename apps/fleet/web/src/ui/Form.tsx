import type { ComponentChildren } from "preact";
import { useAction } from "../api/hooks.ts";
import { common } from "../i18n/common.ts";
import { Button } from "./Button.tsx";
import { ErrorNotice } from "./Feedback.tsx";

type Props = {
  /** The button's words. */
  submit?: string;
  /** What it throws is shown above the buttons, and the input stays. */
  onSubmit: () => unknown;
  onCancel?: () => void;
  isDanger?: boolean;
  disabled?: boolean;
  children?: ComponentChildren;
};

export function Form({ submit = common.save, onSubmit, onCancel, isDanger, disabled, children }: Props) {
  const action = useAction(onSubmit);
  const send = (event: Event) => {
    event.preventDefault();
    action.run();
  };
  return (
    <form class="stack" onSubmit={send}>
      {children}
      <ErrorNotice error={action.error} />
      <div class="form-actions">
        {onCancel && <Button onClick={onCancel}>{common.cancel}</Button>}
        <Button type="submit" variant={isDanger ? "danger" : "primary"} disabled={disabled} aria-busy={action.isBusy}>
          {submit}
        </Button>
      </div>
    </form>
  );
}
