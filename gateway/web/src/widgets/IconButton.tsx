import type { LucideIcon } from "lucide-preact";

interface Props {
  icon: LucideIcon;
  label: string;
  onClick: (event: MouseEvent) => unknown;
  expanded?: boolean;
  disabled?: boolean;
}

export function IconButton({ icon: Icon, label, expanded, ...rest }: Props) {
  return (
    <button type="button" class="icon" aria-label={label} title={label} aria-expanded={expanded} {...rest}>
      <Icon size={16} />
    </button>
  );
}
