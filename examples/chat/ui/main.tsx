// Takes over the page that the server rendered.
import { connect } from "freshet-client";
import { hydrateRoot } from "react-dom/client";
import { names } from "../names.ts";
import { App, type PageData } from "./app.tsx";
import { hasUnsavedWrites } from "./writes.ts";

const root = document.getElementById("app");
if (!root?.dataset.page) throw new Error("the page has no data");
const data = JSON.parse(root.dataset.page) as PageData;

// The client asks for a token at each reconnect, when a fetch may well fail. So one is used for 10 of its 15 minutes.
let latest = { token: data.token, since: Date.now() };
async function token(): Promise<string> {
  if (Date.now() - latest.since < 10 * 60_000) return latest.token;
  const response = await fetch("/token", { method: "POST" });
  if (response.status === 401) location.reload();
  if (!response.ok) throw new Error(`/token gave status ${response.status}`);
  latest = { token: await response.text(), since: Date.now() };
  return latest.token;
}

const client = connect("/", { names, token });

// Signing out in one tab signs out the others.
client.subscribe("whoAmI", {}, ({ status, rows }) => {
  if (status === "live" && rows[0]?.user !== data.user) location.reload();
});

// Writes wait in memory while the connection is down.
addEventListener("beforeunload", (event) => {
  if (hasUnsavedWrites()) event.preventDefault();
});

hydrateRoot(root, <App client={client} data={data} />);
