// Works out where links and forms lead. A form's fields hide its properties, so action, method and reset are never read from it.

export const withoutFragment = (href: string): string => href.replace(/#.*/, "");

export const addressOf = (href: string): URL | undefined => (URL.canParse(href, document.baseURI) ? new URL(href, document.baseURI) : undefined);

/** Returns the fields as the default encoding has them, in which a file is only its name. */
export function encode(data: FormData): URLSearchParams {
  return new URLSearchParams(Array.from(data, ([name, value]) => [name, typeof value === "string" ? value.replace(/\r\n?|\n/g, "\r\n") : value.name]));
}

/** Returns what a form would request, if it would do so with this method and in this window. */
export function formTarget(form: HTMLFormElement, submitter: HTMLElement | null, method: "get" | "post"): URL | undefined {
  const setting = (name: string): string => submitter?.getAttribute(`form${name}`) ?? form.getAttribute(name) ?? "";
  if ((setting("method").toLowerCase() || "get") !== method || !/^(_self)?$/i.test(setting("target"))) return;
  const url = addressOf(setting("action") || withoutFragment(location.href));
  if (url && method === "get") url.search = encode(new FormData(form, submitter)).toString();
  return url;
}
