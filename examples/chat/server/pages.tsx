// The pages, as the server renders them.
import { preload, preloadList } from "freshet-client";
import type { ReactNode } from "react";
import { renderToString } from "react-dom/server";
import { names, type SessionRow } from "../names.ts";
import { App, type PageData } from "../ui/app.tsx";
import { roomIn } from "../ui/location.tsx";
import { tokenFor } from "./accounts.ts";
import { freshetUrl } from "./freshet.ts";

export async function chatPage(session: SessionRow, path: string): Promise<string> {
  const token = tokenFor(session);
  const room = roomIn(path);
  const [rooms, messages] = await Promise.all([
    preload(freshetUrl, "rooms", {}, { names, token }),
    room === undefined ? undefined : preloadList(freshetUrl, "messages", { room }, { names, token }),
  ]);
  const data: PageData = { user: session.user, path, rooms, messages };
  return document(
    <>
      <div id="app" data-page={JSON.stringify(data)}>
        <App client={null} data={data} />
      </div>
      <script type="module" src="/main.js" />
    </>,
  );
}

export function signInPage(name = "", refusal?: string): string {
  return document(
    <form method="post" className="sign-in">
      <h1>Chat</h1>
      <label>
        Name
        <input name="name" defaultValue={name} autoComplete="username" autoCapitalize="none" required autoFocus />
      </label>
      <label>
        Password
        <input name="password" type="password" autoComplete="current-password" required />
      </label>
      {refusal && <p role="alert">{refusal}</p>}
      <button className="primary">Sign in</button>
      <button name="create" value="yes">Create account</button>
    </form>,
  );
}

function document(body: ReactNode): string {
  const html = renderToString(
    <html lang="en">
      <head>
        <meta charSet="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1, interactive-widget=resizes-content" />
        <title>Chat</title>
        <link rel="icon" href="data:," />
        <link rel="stylesheet" href="/style.css" />
      </head>
      <body>{body}</body>
    </html>,
  );
  return `<!doctype html>${html}`;
}
