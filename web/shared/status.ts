import { byId, setText } from "./dom.ts";
import type { Client, Status } from "./freshet.ts";

const labels: Record<Status, string> = { connecting: "Connecting", preloaded: "Connecting", live: "Live", stale: "Stale", error: "Error" };

export function showBadge(badge: HTMLElement, status: Status): void {
  badge.dataset.status = status;
  setText(badge, labels[status]);
}

/** Keeps the page's #status badge and #banner true to the connection. */
export function followConnection(client: Client): void {
  const show = (): void => {
    const { status, error } = client;
    document.body.dataset.connection = status;
    showBadge(byId("status"), status);
    const warnings: Partial<Record<Status, string>> = {
      stale: "The connection is lost or the server is behind, so what you see may be out of date. Waiting for it…",
      error: `Updates have stopped: ${error?.message ?? "the server refused this page"}`,
    };
    setText(byId("banner"), warnings[status] ?? "");
  };
  client.onStatus(show);
  show();
}
