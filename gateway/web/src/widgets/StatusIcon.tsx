import { CircleCheck, CircleDashed, CircleDot, CircleHelp, CircleSlash, CircleStop, CircleX } from "lucide-preact";

const ICONS: Record<string, typeof CircleDot> = {
  queued: CircleDashed,
  running: CircleDot,
  succeeded: CircleCheck,
  failed: CircleX,
  stopped: CircleStop,
  skipped: CircleSlash,
};

/** Each status has a shape of its own, so that colour is never the only sign. */
export function StatusIcon({ status }: { status: string }) {
  const Icon = ICONS[status] ?? CircleHelp;
  return <Icon size={14} class="status" data-status={status} />;
}
