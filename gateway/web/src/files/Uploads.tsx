import { formatBytes } from "../format";
import { uploads } from "./send";

export function Uploads() {
  return uploads.value.map(({ file, cancel }) => (
    <div class="notice upload" key={cancel}>
      <span>
        Sending {file.name} ({formatBytes(file.size)})… What you type follows it.
      </span>
      <button class="small" onClick={cancel}>
        Cancel
      </button>
    </div>
  ));
}
