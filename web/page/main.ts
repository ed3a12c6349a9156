// The script of a page that package page serves: it keeps the regions current, and posts the forms.
import { withoutFragment } from "./address.ts";
import { Forms } from "./forms.ts";
import { trackScrolling } from "./move.ts";
import { Navigation } from "./navigation.ts";
import { showStatus } from "./notices.ts";
import { applyPatch, findRegions } from "./patch.ts";
import { Stream } from "./stream.ts";

const { cursor = "", heartbeat, ticket, maxUpload, tooLarge = "" } = document.currentScript?.dataset ?? {};

try {
  const regions = findRegions();
  trackScrolling();
  const stream = new Stream(withoutFragment(location.href), cursor, Number(heartbeat), (patch) => applyPatch(regions, patch));
  stream.ticket = ticket;
  new Forms(stream, regions, { bytes: Number(maxUpload), message: tooLarge }).start();
  new Navigation(stream).start();
  stream.start();
} catch (error) {
  // Forms are left to the browser, which loads the page again after each.
  console.error(`freshet: this page cannot be kept current. ${String(error)}`);
  showStatus("stale");
}
