/** Formats runs, durations and sizes as text for display. */

import { join } from "shlex";
import type { Activity, Run, Workspace } from "./contracts";

type RunOutcome = Pick<Activity, "status" | "exit_code" | "signal" | "reason">;

export const timedOut = ({ status, reason }: RunOutcome) => status === "stopped" && reason === "timeout";

export function formatOutcome(outcome: RunOutcome & { stopping?: boolean }): string {
  const { status, exit_code, signal, stopping } = outcome;
  if (stopping) return "Stopping…";
  if (timedOut(outcome)) return "Timed out";
  if (status === "failed" && signal) return `Killed by ${signal}`;
  if (status === "failed" && exit_code) return `Failed with code ${exit_code}`;
  return capitalized(status ?? "");
}

export const capitalized = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

export function formatDuration(run: Pick<Run, "started_at" | "ended_at">, now: number): string {
  if (run.started_at === null) return "";
  const exact = Math.max((run.ended_at ?? now) - run.started_at, 0);
  const seconds = Math.floor(exact);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (run.ended_at !== null && exact < 0.1) return `${Math.round(exact * 1000)}ms`;
  if (run.ended_at !== null && seconds < 10) return `${exact.toFixed(1)}s`;
  if (minutes === 0) return `${seconds}s`;
  if (hours === 0) return `${minutes}m ${seconds % 60}s`;
  return hours < 24 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

export function formatBytes(count: number): string {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.min(Math.floor(Math.log10(Math.max(count, 1)) / 3), units.length - 1);
  const value = count / 1000 ** power;
  return `${value.toFixed(power && value < 10 ? 1 : 0)} ${units[power]}`;
}

/** A line of output without the long gaps that push text to a terminal's right edge. */
export const withoutPadding = (line: string) => line.replace(/ {16,}/g, "  ");

export const formatCommand = (argv: string[]) => join(argv);

export const folderName = (path: string) => path.split(/[\\/]/).findLast(Boolean) ?? path;

export const isInside = (folder: string, root: string) =>
  folder.startsWith(root) && /^[\\/]/.test(folder.slice(root.length));

/** A run's folder, shortened: `shop/api` inside the workspace `shop`, `shop · tmp` outside it, and `tmp` with none. */
export function formatFolder(
  run: Pick<Run, "cwd" | "current_dir">,
  workspace?: Pick<Workspace, "name" | "root">,
): string {
  const folder = run.current_dir ?? run.cwd ?? workspace?.root ?? "";
  if (!workspace) return folderName(folder);
  const { name, root } = workspace;
  return folder === root || isInside(folder, root)
    ? name + folder.slice(root.length)
    : `${name} · ${folderName(folder)}`;
}

const TODAY = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const THIS_YEAR = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});
const EARLIER = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

/** A moment, with as much of its date as differs from today's. */
export function formatTime(at: Date, now: Date): string {
  if (at.toDateString() === now.toDateString()) return TODAY.format(at);
  return (at.getFullYear() === now.getFullYear() ? THIS_YEAR : EARLIER).format(at);
}

type TaskRecord = Record<string, unknown>;

/** The fraction done, from 0 to 1, or null if the `progress` record has no usable total. */
export function progressFraction({ current, total }: TaskRecord): number | null {
  if (typeof current !== "number" || typeof total !== "number" || !(total > 0)) return null;
  return Math.min(Math.max(current / total, 0), 1);
}

export function formatProgress(record: TaskRecord): string {
  const fraction = progressFraction(record);
  const count = typeof record.current === "number" ? record.current : "";
  const amount = fraction === null ? count : `${Math.round(fraction * 100)}%`;
  return `${amount} ${typeof record.message === "string" ? record.message : ""}`.trim();
}

export function formatResult(record: TaskRecord): string {
  if (typeof record.message === "string") return record.message;
  const fields = Object.entries(record).filter(([name]) => name !== "type");
  return fields
    .map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`)
    .join(", ");
}

/** The text shown beside a run's status: its result, its progress, or why it ended. */
export function formatDetail(run: Run): string {
  if (run.result) return formatResult(run.result);
  if (run.retry_at !== null) return `Try ${run.attempt} of ${run.retries + 1} failed: ${run.last_failure}`;
  if (run.status === "running") return run.progress ? formatProgress(run.progress) : "";
  return formatMessage(run);
}

/** For some reasons the message would only repeat `formatOutcome`. */
export const formatMessage = ({ reason, message }: Pick<Activity, "reason" | "message">) =>
  ["stop", "exit_code", "signal"].includes(reason ?? "") ? "" : (message ?? "");

export function formatActivity(entry: Activity): string {
  if (entry.type === "RunStarted") return "Started";
  return entry.status ? formatOutcome(entry) : capitalized(entry.type.replace(/\B[A-Z]/g, " $&").toLowerCase());
}
