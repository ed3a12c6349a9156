/**
 * Makes a double click on a button or a link, or Enter held down, act once.
 * By the second click the first has had its effect, so the button may mean the opposite, or another may lie in its place.
 */
export function ignoreRepeats(): void {
  let onControl = false;
  const ignore = (event: Event): void => {
    event.preventDefault();
    event.stopPropagation();
  };
  const onMouse = (event: MouseEvent): void => {
    if (event.detail <= 1) onControl = event.target instanceof Element && event.target.closest("button, a") !== null;
    else if (onControl) ignore(event);
  };
  const onKey = (event: KeyboardEvent): void => {
    const breaksLine = event.target instanceof HTMLTextAreaElement && !event.ctrlKey && !event.metaKey;
    if (event.key === "Enter" && event.repeat && !breaksLine) ignore(event);
  };
  addEventListener("mousedown", onMouse, true); // which would move the focus
  addEventListener("click", onMouse, true);
  addEventListener("keydown", onKey, true);
}
