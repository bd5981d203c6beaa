import type { LucideIcon } from "lucide-preact";
import type { ComponentChildren, ComponentProps } from "preact";

type Look = {
  variant?: "primary" | "danger" | "quiet";
  icon?: LucideIcon;
  /** The name of a button that shows only its icon. */
  label?: string;
  small?: boolean;
  children?: ComponentChildren;
};

function dress<Rest>({ variant, icon: Icon, label, small, children, ...rest }: Look & Rest) {
  return {
    class: ["button", variant, small && "small", !children && "icon-only"].filter(Boolean).join(" "),
    title: label,
    "aria-label": label,
    children: (
      <>
        {Icon && <Icon aria-hidden />}
        {children}
      </>
    ),
    ...rest,
  };
}

export function Button(props: Look & ComponentProps<"button">) {
  return <button type="button" {...dress(props)} />;
}

export function LinkButton({ href, ...props }: Look & { href: string; download?: boolean | string; target?: string }) {
  return <a href={href} {...dress(props)} />;
}
