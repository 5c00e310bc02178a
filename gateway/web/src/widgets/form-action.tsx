import { useSignal } from "@preact/signals";
import { messageOf } from "../state/toasts";

/** Runs a form's actions one at a time. `start` wraps one as an event handler, and `failure` renders its error. */
export function useFormAction() {
  const busy = useSignal(false);
  const problem = useSignal("");
  const run = (action: () => unknown) => {
    if (busy.value) return;
    busy.value = true;
    problem.value = "";
    new Promise((resolve) => resolve(action()))
      .catch((error) => (problem.value = messageOf(error)))
      .finally(() => (busy.value = false));
  };
  const start = (action: () => unknown) => (event: Event) => {
    event.preventDefault();
    run(action);
  };
  const failure = problem.value && (
    <p class="problem" role="alert">
      {problem.value}
    </p>
  );
  return { run, start, failure };
}
