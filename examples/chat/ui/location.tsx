// The open room is that in the URL, and nothing else changes it.
import { useSyncExternalStore, type ComponentProps, type MouseEvent } from "react";

export const roomIn = (path: string): string | undefined => /^\/rooms\/(\w+)$/.exec(path)?.[1];

export const pathOf = (room: string): string => `/rooms/${room}`;

export function navigate(path: string): void {
  if (path === location.pathname) return;
  history.pushState(null, "", path);
  dispatchEvent(new PopStateEvent("popstate"));
}

function subscribe(listener: () => void): () => void {
  addEventListener("popstate", listener);
  return () => removeEventListener("popstate", listener);
}

/** Returns the page's path, which is `rendered` on the server and during hydration. */
export const usePath = (rendered: string): string => useSyncExternalStore(subscribe, () => location.pathname, () => rendered);

export function Link(props: ComponentProps<"a"> & { href: string }) {
  function follow(event: MouseEvent) {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(props.href);
  }
  return <a {...props} onClick={follow} />;
}
