import type { Preloaded } from "freshet-client";
import { useLiveQuery } from "freshet-client/react";
import { useMemo } from "react";
import type { MessagesRow, RoomsRow } from "../names.ts";
import { ChatContext, useChat } from "./context.ts";
import { Link, navigate, pathOf, roomIn, usePath } from "./location.tsx";
import { Notices, useNotices } from "./notices.tsx";
import { NoRoom, Room } from "./room.tsx";
import { TextForm } from "./text-form.tsx";
import { newId, writesOf, type Client } from "./writes.ts";

/** What the server renders the page from, and hands to it. */
export interface PageData {
  user: string;
  path: string;
  rooms: Preloaded<RoomsRow>;
  messages: Preloaded<MessagesRow> | undefined;
}

export function App({ client, data }: { client: Client | null; data: PageData }) {
  const { notices, report, dismiss } = useNotices();
  const chat = useMemo(() => ({ client, me: data.user, writes: writesOf(client, data.user), report }), [client, data.user, report]);
  const { status, rows: rooms } = useLiveQuery(client, "rooms", {}, { preloaded: data.rooms });

  const path = usePath(data.path);
  const open = roomIn(path);
  const room = rooms.find(({ id }) => id === open);

  return (
    <ChatContext value={chat}>
      <div className={open ? "chat open" : "chat"} data-status={status}>
        <Sidebar rooms={rooms} open={open} />
        {room ? <Room key={room.id} room={room} preloaded={data.messages} /> : <NoRoom id={open} known={status !== "error"} />}
        <p role="status">{(status === "stale" || status === "error") && "Reconnecting…"}</p>
        <Notices notices={notices} dismiss={dismiss} />
      </div>
    </ChatContext>
  );
}

function Sidebar({ rooms, open }: { rooms: readonly RoomsRow[]; open: string | undefined }) {
  const { me, writes } = useChat();
  async function create(name: string) {
    const id = newId();
    const saved = writes.createRoom(id, name);
    navigate(pathOf(id));
    try {
      await saved;
    } catch (error) {
      if (location.pathname === pathOf(id)) history.back();
      throw error;
    }
  }
  return (
    <nav>
      <header><h1>Chat</h1></header>
      <ul>
        {rooms.map(({ id, name }) => (
          <li key={id}><Link href={pathOf(id)} aria-current={id === open ? "page" : undefined}>{name}</Link></li>
        ))}
      </ul>
      <TextForm draft="new room" label="New room" button="Create" submit={create} />
      <form method="post" action="/sign-out" className="account">
        <b>{me}</b>
        <button className="quiet">Sign out</button>
      </form>
    </nav>
  );
}
