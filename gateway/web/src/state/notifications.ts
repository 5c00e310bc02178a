/** Desktop notifications. A run has at most one, which goes away once it is no longer news. */

import type { Run } from "../contracts";
import { notifications } from "./settings";

const shown = new Map<string, Notification>();

export function notify({ id, name }: Run, body: string, show: (id: string) => void): void {
  if (!notifications.peek() || window.Notification?.permission !== "granted") return;
  // One that replaced the last by its tag would do so silently.
  dismissNotification(id);
  try {
    // With the tag, several windows show one between them.
    const notification = new Notification(name, { body, tag: id });
    notification.onclick = () => {
      window.focus();
      show(id);
    };
    notification.onclose = () => shown.get(id) === notification && shown.delete(id);
    shown.set(id, notification);
  } catch {
    // Chrome on Android allows notifications only from a service worker. The tab's badge is still there.
  }
}

export function dismissNotification(id: string): void {
  shown.get(id)?.close();
  shown.delete(id);
}

export async function allowNotifications(wanted: boolean): Promise<void> {
  notifications.value = wanted;
  if (!wanted || (await window.Notification?.requestPermission()) === "granted") return;
  notifications.value = false;
  throw new Error("The browser blocks notifications from this page. Allow them in its site settings.");
}
