/** Runs action on submission or Ctrl+Enter. */
export function onSubmit(form: HTMLFormElement, action: () => void): void {
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    form.requestSubmit();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}
