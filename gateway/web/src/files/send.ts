/** Sends files to a run's machine, and pastes their paths into its terminal. */

import { signal } from "@preact/signals";
import { callOnRun, request } from "../api/http";
import type { StoredFile } from "../contracts";
import { isLive, runOf } from "../state/runs";
import { messageOf, showError } from "../state/toasts";
import type { SlowPaste } from "../terminal/paste-queue";
import type { Screen } from "../terminal/screen";
import { MAX_NAME_LENGTH } from "../widgets/fields";

export const uploads = signal<{ file: File; cancel: () => void }[]>([]);

export function takesFiles({ run: { id } }: Screen): boolean {
  const run = runOf(id).peek();
  return !!run && isLive(run) && (run.pty || run.takes_input);
}

async function store(id: string, file: File, abort: AbortSignal): Promise<string> {
  // A folder that is dropped looks like a file until it is read.
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => Promise.reject(new Error("it is a folder, or cannot be read")));
  const name = file.name.slice(-MAX_NAME_LENGTH) || "file";
  // A browser reads no answer until it has sent the whole body, so a refusal has to be asked for first.
  if (file.size) await callOnRun(id, "put_file", { upload: "check", name, size: file.size });
  return (await request<StoredFile>("POST", `runs/${id}/files?${new URLSearchParams({ name })}`, file, abort)).quoted!;
}

/** Each path is a paste of its own, which is how coding agents recognise an image. No Enter follows. */
export function pathsOf(screen: Screen, files: File[]): SlowPaste {
  return async (paste, abort) => {
    if (!takesFiles(screen)) {
      showError(`${screen.run.name} takes no input, so it cannot be given a file.`);
      return false;
    }
    let complete = true;
    for (const file of files) {
      const upload = { file, cancel: () => screen.pastes.cancel() };
      uploads.value = [...uploads.value, upload];
      try {
        paste(`${await store(screen.run.id, file, abort)} `);
      } catch (error) {
        if (abort.aborted) return false;
        showError(`${file.name} was not sent: ${messageOf(error)}`);
        complete = false;
      } finally {
        uploads.value = uploads.value.filter((other) => other !== upload);
      }
    }
    return complete;
  };
}

export const sendFiles = (screen: Screen, files: File[]) => screen.pastes.add(pathsOf(screen, files));
