/** Sends files to a run's machine, and pastes their paths into its terminal. */

import { signal } from "@preact/signals";
import { callOnRun, request } from "../api/http";
import type { StoredFile } from "../contracts";
import { isLive, runOf } from "../state/runs";
import { messageOf, showError } from "../state/toasts";
import { paste } from "../terminal/clipboard";
import type { Screen } from "../terminal/screen";
import { MAX_NAME_LENGTH } from "../widgets/fields";

export const uploads = signal<{ file: File; abort: AbortController }[]>([]);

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
export async function sendFiles(screen: Screen, files: File[]): Promise<void> {
  if (!takesFiles(screen)) return showError(`${screen.run.name} takes no input, so it cannot be given a file.`);
  for (const file of files) {
    const upload = { file, abort: new AbortController() };
    uploads.value = [...uploads.value, upload];
    try {
      paste(screen.terminal, `${await store(screen.run.id, file, upload.abort.signal)} `);
    } catch (error) {
      if (upload.abort.signal.aborted) return;
      showError(`${file.name} was not sent: ${messageOf(error)}`);
    } finally {
      uploads.value = uploads.value.filter((other) => other !== upload);
    }
  }
}
