import { formatBytes } from "../format";
import { uploads } from "./send";

export function Uploads() {
  return uploads.value.map(({ file, abort }) => (
    <div class="notice upload" key={abort}>
      <span>
        Sending {file.name} ({formatBytes(file.size)})…
      </span>
      <button class="small" onClick={() => abort.abort()}>
        Cancel
      </button>
    </div>
  ));
}
