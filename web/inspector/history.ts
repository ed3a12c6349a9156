/** Makes Back and Reload ask for this page by GET. It may be the answer to the sign-in form, which a browser will not post again. */
export const forgetPost = (): void => history.replaceState(null, "");
