// Follows links and GET forms to another query of the same page without loading it, and Back and Forward between those.
import { addressOf, formTarget, withoutFragment } from "./address.ts";
import { Drafts } from "./drafts.ts";
import { reload } from "./hooks.ts";
import { isInstant, showQuery } from "./query.ts";
import type { Stream, Visitor } from "./stream.ts";

/** The pause in typing after which a form is followed. */
const pause = 150;

/** Typing that shares one history entry. It ends when the field is left, or at any other navigation. */
interface Burst {
  hasEntry?: boolean;
}

const entryKey = (): string => (history.state as { freshet?: string } | null)?.freshet ?? location.href;

/** As in a load, the history changes only when the new rows are there, so the address is always that of what is shown. */
export class Navigation {
  private burst: Burst = {};
  private typing: number | undefined;
  /** The scroll position of each entry. The browser restores one too early, when the rows are still those of another. */
  private readonly positions = new Map<string, ScrollToOptions>();
  private traversing = false;
  private readonly drafts = new Drafts();

  constructor(private readonly stream: Stream) {}

  start(): void {
    addEventListener("click", (event) => this.click(event));
    addEventListener("submit", (event) => this.submit(event));
    for (const type of ["input", "compositionend"]) addEventListener(type, (event) => this.type(event));
    addEventListener("focusout", () => (this.burst = {}));
    addEventListener("popstate", () => this.traverse());
    addEventListener("scroll", () => this.notePosition(), { passive: true });
    showQuery(this.stream.address, document.activeElement);
  }

  private follows(url: URL | undefined, element: Element): url is URL {
    return !!url && !url.href.includes("#") && this.isOwn(url) && !element.closest(`[${reload}]`);
  }

  private isOwn({ origin, pathname }: URL | Location): boolean {
    return origin === location.origin && pathname === new URL(this.stream.address).pathname;
  }

  private click(event: MouseEvent): void {
    const link = event.composedPath().find((target) => target instanceof HTMLAnchorElement);
    if (!link || event.defaultPrevented || event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    if (link.hasAttribute("download") || link.isContentEditable || !/^(_self)?$/i.test(link.target)) return;
    const url = addressOf(link.href);
    if (!link.href || !this.follows(url, link) || url.search === location.search) return;
    event.preventDefault();
    this.open(url.href);
  }

  private submit(event: SubmitEvent): void {
    const { target: form, submitter } = event;
    if (event.defaultPrevented || !(form instanceof HTMLFormElement)) return;
    const url = formTarget(form, submitter, "get");
    if (!this.follows(url, submitter ?? form)) return;
    event.preventDefault();
    if (isInstant(form)) this.search(url.href, this.burst);
    else this.open(url.href);
    this.burst = {};
  }

  private type(event: Event): void {
    const form = (event.target as Partial<HTMLInputElement>).form;
    if (!form || !isInstant(form)) return;
    clearTimeout(this.typing);
    if (event instanceof InputEvent && event.isComposing) return;
    const burst = this.burst;
    this.typing = setTimeout(() => {
      const url = formTarget(form, null, "get");
      if (this.follows(url, form) && !form.querySelector(":invalid")) this.search(url.href, burst);
    }, pause);
  }

  /** An address that gives no stream is left to the browser, which shows whatever the server has to say. */
  private open(address: string): void {
    this.interrupt();
    this.notePosition();
    this.visit(address, {
      arrived: () => {
        this.enter(address, {});
        showQuery(address);
        scrollTo({ left: 0, top: 0, behavior: "instant" });
      },
      failed: () => {
        this.stream.visit(withoutFragment(location.href));
        location.assign(address);
      },
    });
  }

  /** A failure leaves the page stale and the field in place, since the next key may mend it. */
  private search(address: string, burst: Burst): void {
    clearTimeout(this.typing);
    this.notePosition();
    this.visit(address, { arrived: () => this.enter(address, burst) });
  }

  private traverse(): void {
    this.interrupt();
    const address = withoutFragment(location.href);
    if (address === this.stream.address || !this.isOwn(location)) return;
    const position = this.positions.get(entryKey());
    this.traversing = true;
    showQuery(address);
    this.visit(address, {
      arrived: () => {
        this.traversing = false;
        if (this.typing === undefined) showQuery(address);
        if (position) scrollTo(position);
      },
    });
  }

  private visit(address: string, { arrived, failed }: Visitor): void {
    this.stream.visit(address, {
      leaving: (shown) => this.drafts.leave(shown),
      arrived: () => {
        this.drafts.arrive(address);
        arrived?.();
      },
      failed,
    });
  }

  private interrupt(): void {
    clearTimeout(this.typing);
    this.typing = undefined;
    this.burst = {};
  }

  private enter(address: string, burst: Burst): void {
    this.traversing = false;
    if (address === withoutFragment(location.href)) return;
    if (burst.hasEntry) history.replaceState(history.state, "", address);
    else history.pushState({ freshet: Math.random().toString(36) }, "", address);
    burst.hasEntry = true;
  }

  private notePosition(): void {
    if (!this.traversing) this.positions.set(entryKey(), { left: scrollX, top: scrollY, behavior: "instant" });
  }
}
