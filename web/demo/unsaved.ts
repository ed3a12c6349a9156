import { button, byId, h } from "../shared/dom.ts";
import { messageOf } from "../shared/format.ts";
import { ErrorCode, FreshetError } from "../shared/freshet.ts";

/** Lists a failed write under the header, with its text. Its form may by now be in use for something else. */
export function reportUnsaved(subject: string, text: string, error: unknown, retry: () => void): void {
  const unknown = error instanceof FreshetError && error.code === ErrorCode.OutcomeUnknown;
  const reason = h("p", "problem", `${subject} ${unknown ? "may not have been" : "was not"} saved: ${messageOf(error)}`);
  const again = (): void => {
    item.remove();
    retry();
  };
  const item = h("li", "bar", h("div", "", reason, h("p", "prose", text)), button("button", again, "Try again"));
  item.append(button("button", () => item.remove(), "Discard"));
  byId("unsaved").append(item);
}
