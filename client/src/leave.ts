/** Has a browser ask before it leaves the page. It listens only while it is set, since a listener can keep a page out of the cache. */
export class LeaveGuard {
  #on = false;
  readonly #ask = (event: Event): void => event.preventDefault();

  set(on: boolean): void {
    if (on === this.#on) return;
    this.#on = on;
    const scope = globalThis as Partial<Pick<Window, "addEventListener" | "removeEventListener">>; // Node has neither
    if (on) scope.addEventListener?.("beforeunload", this.#ask);
    else scope.removeEventListener?.("beforeunload", this.#ask);
  }
}
