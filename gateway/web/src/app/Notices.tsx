import { X } from "lucide-preact";
import { connection, reconnect } from "../api/socket";
import { Uploads } from "../files/Uploads";
import { dismiss, toasts } from "../state/toasts";
import { unsentKeys } from "../terminal/input";
import { IconButton } from "../widgets/IconButton";

const ABOUT_KEYS = { none: "", waiting: "What you typed is waiting.", dropped: "What you typed was not sent." };

/** The banner and the toasts. They float above the terminals, since taking space from those would resize every run. */
export function Notices() {
  return (
    <div class="notices" role="status">
      {connection.value === "lost" && (
        <div class="notice banner">
          <span>
            Connection lost. Trying again… <strong>{ABOUT_KEYS[unsentKeys.value]}</strong>
          </span>
          <button class="small" onClick={() => void reconnect()}>
            Reconnect
          </button>
        </div>
      )}
      <Uploads />
      {toasts.value.map((toast) => (
        <div class="notice toast" key={toast.text}>
          <span>{toast.text}</span>
          <IconButton icon={X} label="Dismiss" onClick={() => dismiss(toast)} />
        </div>
      ))}
    </div>
  );
}
