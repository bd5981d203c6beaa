import { useLayoutEffect } from "preact/hooks";
import { navigate } from "./router.ts";

export function Redirect({ to }: { to: string }) {
  useLayoutEffect(() => navigate(to, { replace: true }), [to]);
  return null;
}
