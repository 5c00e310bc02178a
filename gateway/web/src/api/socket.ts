/** The page's WebSocket. It reconnects by itself. A message sent while it is down is dropped, never queued. */

import { signal } from "@preact/signals";
import type { GatewayMessage, PageMessage } from "../contracts";
import { decode, encode } from "./codec";
import { authState, urlWithTicket } from "./http";

/** Well inside the 60 s after which a proxy closes an idle socket. */
const PING_MS = 20_000;
/** A socket gets no close event when the network goes away, so no response for this long counts as a loss. */
const RESPONSE_TIMEOUT_MS = 10_000;
const FIRST_RETRY_MS = 250;
const MAX_RETRY_MS = 10_000;

export const connection = signal<"connecting" | "open" | "lost">("connecting");

let socket: WebSocket | null = null;
let connectAbort = new AbortController();
let failures = 0;
let retryTimer = 0;
let responseTimer = 0;
let receive: (message: GatewayMessage) => void;

export function connect(receiver: typeof receive): void {
  receive = receiver;
  const check = () => (connection.value === "lost" ? void reconnect() : ping());
  setInterval(ping, PING_MS);
  addEventListener("online", check);
  document.addEventListener("visibilitychange", () => document.hidden || check());
  void reconnect();
}

export async function reconnect(): Promise<void> {
  disconnect();
  if (connection.peek() === "open") connection.value = "connecting";
  const { signal: abort } = (connectAbort = new AbortController());
  startResponseTimer();
  try {
    const url = await urlWithTicket("ws", abort);
    if (abort.aborted) return;
    url.protocol = url.protocol.replace("http", "ws");
    socket = new WebSocket(url);
    socket.binaryType = "arraybuffer";
    socket.onmessage = onMessage;
    socket.onclose = onConnectionLost;
  } catch {
    if (!abort.aborted) onConnectionLost();
  }
}

/** Returns false, and drops the message, if the socket is not open. */
export function send(message: PageMessage): boolean {
  if (socket?.readyState !== WebSocket.OPEN) return false;
  socket.send(encode(message));
  return true;
}

function onMessage(event: MessageEvent<ArrayBuffer>): void {
  if (responseTimer) stopResponseTimer();
  failures = 0;
  connection.value = "open";
  receive(decode(event.data));
}

/** Find out whether the socket still works. */
export function ping(): void {
  if (send({ type: "ping" })) startResponseTimer();
}

function startResponseTimer(): void {
  responseTimer ||= window.setTimeout(onConnectionLost, RESPONSE_TIMEOUT_MS);
}

function stopResponseTimer(): void {
  clearTimeout(responseTimer);
  responseTimer = 0;
}

function onConnectionLost(): void {
  disconnect();
  connection.value = "lost";
  if (authState.value !== "granted") return;
  retryTimer = window.setTimeout(() => void reconnect(), Math.min(FIRST_RETRY_MS * 2 ** failures++, MAX_RETRY_MS));
}

function disconnect(): void {
  connectAbort.abort();
  clearTimeout(retryTimer);
  stopResponseTimer();
  if (!socket) return;
  socket.onmessage = socket.onclose = null;
  socket.close();
  socket = null;
}
