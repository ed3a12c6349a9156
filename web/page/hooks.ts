// The attributes by which a page's HTML and CSS meet the script.

/** On the root element: connecting, live or stale. */
export const status = "data-freshet";
/** On a form that has a command under way. */
export const busy = "data-freshet-busy";
/** On an element in a form, which then takes the form's errors. */
export const errorSlot = "data-freshet-error";
/** On the element that says that the page is stale. */
export const banner = "data-freshet-banner";
/** On the element that takes the errors of other forms, and text that cannot be put back in its field. */
export const notice = "data-freshet-notice";
/** On the element that says that a command is waiting. */
export const waiting = "data-freshet-waiting";
/** On a GET form that is followed as one types. */
export const instant = "data-freshet-instant";
/** On a link or a GET form that is left to the browser, or on an element around it. */
export const reload = "data-freshet-reload";
