import type { ComponentProps } from "preact";
import { useAction } from "../api/hooks.ts";
import { Button } from "./Button.tsx";
import { toastError } from "./toast.tsx";

/** It is busy while `act` runs, and shows what that throws. */
export function ActionButton({ act, ...button }: ComponentProps<typeof Button> & { act: () => Promise<unknown> }) {
  const action = useAction(() => act().catch(toastError));
  return <Button {...button} aria-busy={action.isBusy} onClick={action.run} />;
}
