import { useSignal } from "@preact/signals";
import { LoaderCircle } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { decodeBase64Text } from "../api/codec";
import { request } from "../api/http";
import type { DryRun, DryRunResult } from "../contracts";
import { formatResult } from "../format";
import { messageOf } from "../state/toasts";
import { workspace } from "../state/workspaces";
import { DialogForm, showDialog } from "../widgets/Dialog";
import { ArgumentList } from "../widgets/fields";

export const requestDryRun = (what: DryRun, abort?: AbortSignal) =>
  request<DryRunResult>("POST", "dry_run", { workspace: workspace.peek()?.id, plain: true, ...what }, abort);

function Result({ plans, executed, exit_code, stdout, stderr, records, warnings }: DryRunResult) {
  const output = [decodeBase64Text(stdout), decodeBase64Text(stderr), ...records.map(formatResult)]
    .map((part) => part.trimEnd())
    .filter(Boolean)
    .join("\n");
  return (
    <>
      {plans.map((plan) => (
        <div class="plan">
          <h3>{plan.name}</h3>
          <ArgumentList argv={plan.argv} />
          <p class="note">
            {plan.program ?? "The program was not found. It"} would start in {plan.cwd},{" "}
            {plan.pty ? "in a terminal" : "on pipes"}.
            {plan.withheld.length > 0 && ` It would not get ${plan.withheld.join(", ")}.`}
          </p>
        </div>
      ))}
      {warnings.map((warning) => (
        <p class="problem">{warning}</p>
      ))}
      <p>
        {executed
          ? `Its dry-run command ended${exit_code === null ? "" : ` with code ${exit_code}`}.`
          : "Nothing was run."}
      </p>
      {output && <pre tabIndex={0}>{output}</pre>}
    </>
  );
}

function Progress({ what }: { what: DryRun }) {
  const outcome = useSignal<DryRunResult | string | null>(null);
  useEffect(() => {
    const closing = new AbortController();
    requestDryRun(what, closing.signal).then(
      (result) => (outcome.value = result),
      (error) => (outcome.value = messageOf(error)),
    );
    return () => closing.abort();
  }, []);
  if (typeof outcome.value === "string") return <p class="problem">{outcome.value}</p>;
  if (outcome.value) return <Result {...outcome.value} />;
  return (
    <p class="in-progress">
      <LoaderCircle size={14} /> The dry run is in progress…
    </p>
  );
}

/** It opens at once, since a task's `dry_run` command can take up to a minute. */
export function openDryRunDialog(what: DryRun): void {
  const title = what.name ? `Dry run of ${what.name}` : "Dry run";
  void showDialog(title, (close) => (
    <DialogForm title={title} close={close}>
      <div class="dry-run" aria-live="polite">
        <Progress what={what} />
      </div>
    </DialogForm>
  ));
}
