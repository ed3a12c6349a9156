// Takes over the page that the server rendered.
import { connect } from "freshet-client";
import { hydrateRoot } from "react-dom/client";
import { names } from "../names.ts";
import { App, type PageData } from "./app.tsx";

const root = document.getElementById("app");
if (!root?.dataset.page) throw new Error("the page has no data");
const data = JSON.parse(root.dataset.page) as PageData;

// The client calls this on each connect and before a token expires, and tries again if it fails.
async function token(): Promise<string> {
  const response = await fetch("/token", { method: "POST" });
  if (response.status === 401) location.reload();
  if (!response.ok) throw new Error(`/token gave status ${response.status}`);
  return response.text();
}

const client = connect("/", { names, token });

// Signing out in one tab signs out the others.
client.subscribe("whoAmI", {}, ({ status, rows }) => {
  if (status === "live" && rows[0]?.user !== data.user) location.reload();
});

hydrateRoot(root, <App client={client} data={data} />);
