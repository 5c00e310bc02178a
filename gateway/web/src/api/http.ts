/** Requests to the gateway's JSON routes, and the token that authenticates them. */

import { signal } from "@preact/signals";
import type { Arguments, Results } from "../contracts";
import { readStored, writeStored } from "../storage";

export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export const isApiError = (error: unknown, ...codes: string[]) =>
  error instanceof ApiError && codes.includes(error.code);

export const authState = signal<"missing" | "refused" | "granted">("missing");
let token = "";

export const apiUrl = (path: string) => new URL(`api/${path}`, document.baseURI);

/** Take the token from the link's fragment, or else from an earlier visit. */
export async function signIn(fragment: URLSearchParams): Promise<void> {
  const ticket = fragment.get("ticket");
  token = fragment.get("token") ?? (ticket && (await redeem(ticket))) ?? readStored("token", "");
  authState.value = token ? "granted" : ticket ? "refused" : "missing";
  // A token must be printable ASCII to go in a header. Otherwise `fetch` throws what looks like a network error.
  if (/[^!-~]/.test(token)) authState.value = "refused";
}

async function redeem(ticket: string): Promise<string | null> {
  const path = `session?ticket=${encodeURIComponent(ticket)}`;
  const response = await fetch(apiUrl(path), { method: "POST" }).catch(() => null);
  return response?.ok ? ((await response.json()) as { token: string }).token : null;
}

export async function request<T>(method: string, path: string, body?: object, abort?: AbortSignal): Promise<T> {
  const isJson = body && !(body instanceof Blob);
  const response = await fetch(apiUrl(path), {
    method,
    headers: { Authorization: `Bearer ${token}`, ...(isJson && { "Content-Type": "application/json" }) },
    body: isJson ? JSON.stringify(body) : body,
    signal: abort,
  }).catch(() => {
    throw new ApiError("UNAVAILABLE", "termbus does not answer. Check it with `termbus status`.");
  });
  if (response.status === 401) authState.value = "refused";
  return (response.status === 204 ? undefined : await (await throwIfFailed(response)).json()) as T;
}

async function throwIfFailed(response: Response): Promise<Response> {
  if (response.ok) return response;
  // A proxy's own error page is not JSON.
  const problem = (await response.json().catch(() => ({}))) as { code?: string; error?: string };
  throw new ApiError(problem.code ?? "UNAVAILABLE", problem.error ?? `The server answered ${response.status}.`);
}

export function get<T>(path: string, query: Record<string, string | number | readonly string[] | null> = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== "");
  const search = new URLSearchParams(given.flatMap(([name, value]) => [value].flat().map((one) => [name, `${one}`])));
  return request<T>("GET", given.length ? `${path}?${search}` : path);
}

export const post = <T>(path: string, body: object = {}) => request<T>("POST", path, body);

/** A bus operation on one run. */
export const callOnRun = <Op extends keyof Arguments>(id: string, op: Op, args?: Omit<Arguments[Op], "id">) =>
  post<Results[Op]>(`runs/${id}/${op}`, args);

/** A URL with a one-time ticket, for requests that cannot set a header. It keeps the token itself out of URLs. */
export async function urlWithTicket(path: string, abort?: AbortSignal): Promise<URL> {
  const { ticket } = await request<{ ticket: string }>("POST", "tickets", {}, abort);
  // Only a token that has just worked is kept: a mistyped link must not sign this browser out.
  writeStored("token", token);
  const url = apiUrl(path);
  url.searchParams.set("ticket", ticket);
  return url;
}

export const fetchText = async (path: string) => (await throwIfFailed(await fetch(await urlWithTicket(path)))).text();

export async function download(path: string): Promise<void> {
  Object.assign(document.createElement("a"), { href: (await urlWithTicket(path)).href, download: "" }).click();
}
