// The dialog for a new issue.
import { byId } from "../shared/dom.ts";
import { onSubmit } from "../shared/form.ts";
import { createIssue } from "./actions.ts";
import { issueLink } from "./route.ts";

export function mountCompose(): void {
  const dialog = byId("compose", HTMLDialogElement);
  const form = byId("compose-form", HTMLFormElement);
  byId("new-issue").addEventListener("click", () => dialog.showModal());
  byId("compose-cancel").addEventListener("click", () => dialog.close());
  onSubmit(form, () => {
    const saving = createIssue(
      byId("compose-title", HTMLInputElement).value.trim(),
      byId("compose-body", HTMLTextAreaElement).value.trim(),
      byId("compose-label", HTMLSelectElement).value,
    );
    form.reset();
    dialog.close();
    // The issue opens once it has a number, unless the user has gone on to something else.
    const address = location.hash;
    void saving.then((id) => {
      const busy = dialog.open || document.querySelector("main :is(input, textarea):focus") !== null;
      if (id !== undefined && location.hash === address && !busy) location.hash = issueLink(id);
    });
  });
}
