/** Modal dialogs. They use the `<dialog>` element, which traps the focus and restores it on closing. */

import { type ComponentChild, type ComponentChildren, render } from "preact";
import { holdFocus } from "../state/focus-holds";
import { useFormAction } from "./form-action";

/** The promise resolves when the dialog has closed. */
export function showDialog(label: string, content: (close: () => void) => ComponentChild): Promise<void> {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  dialog.setAttribute("aria-label", label);
  dialog.onmousedown = (event) => {
    if (event.target !== dialog) return;
    event.preventDefault();
    // The second press of a double click on the button that opened it lands here too.
    if (event.detail < 2) dialog.close();
  };
  render(
    content(() => dialog.close()),
    dialog,
  );
  const release = holdFocus();
  dialog.showModal();
  dialog.querySelector<HTMLInputElement>("input:focus")?.select();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      render(null, dialog);
      dialog.remove();
      release();
      resolve();
    };
  });
}

interface Props {
  title: string;
  close: () => void;
  /** The submit button's label. Without one, the dialog has only a Done button. */
  action?: string;
  submit?: () => unknown;
  danger?: boolean;
  children: ComponentChildren;
}

export function DialogForm({ title, close, action, submit, danger, children }: Props) {
  const { start, failure } = useFormAction();
  const finish = async () => {
    await submit?.();
    close();
  };
  return (
    <form class="dialog-form" onSubmit={start(finish)}>
      <h2>{title}</h2>
      {children}
      {failure}
      <div class="buttons">
        {action && (
          <button type="button" onClick={close}>
            Cancel
          </button>
        )}
        <button class={danger ? "danger" : "primary"}>{action ?? "Done"}</button>
      </div>
    </form>
  );
}
