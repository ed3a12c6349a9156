import type { Preloaded } from "freshet-client";
import { Suspense, useRef } from "react";
import type { MessagesRow, RoomsRow } from "../names.ts";
import { useChat } from "./context.ts";
import { Link } from "./location.tsx";
import { Messages } from "./messages.tsx";
import { drafts, TextForm } from "./text-form.tsx";

export function Room({ room, preloaded }: { room: RoomsRow; preloaded: Preloaded<MessagesRow> | undefined }) {
  const { writes } = useChat();
  const history = useRef<HTMLDivElement>(null);
  function send(body: string) {
    history.current?.scrollTo({ top: 0 }); // which is the bottom: see .history in style.css
    return writes.send(room.id, body);
  }
  return (
    <>
      <main>
        <header>
          <Link href="/" className="narrow">‹ Rooms</Link>
          <h2>{room.name}</h2>
          <button className="quiet narrow" popoverTarget="members">Members</button>
        </header>
        <div className="history" ref={history}>
          <Suspense fallback={<p className="hint">Loading…</p>}>
            <Messages room={room.id} preloaded={preloaded} />
          </Suspense>
        </div>
        <TextForm draft={`message ${room.id}`} label="Message" button="Send" submit={send} autoFocus />
      </main>
      <Members room={room} />
    </>
  );
}

/** Hiding the owner's controls is a courtesy. The server decides. */
function Members({ room }: { room: RoomsRow }) {
  const { me, writes, report } = useChat();
  const mine = room.owner === me;
  const invite = (name: string) => writes.invite(room.id, name.toLowerCase());
  const remove = (name: string) => void writes.removeMember(room.id, name).catch(report);
  return (
    <aside id="members" popover="auto">
      <header><h2>Members</h2></header>
      <ul>
        {room.members.map(({ name }) => (
          <li key={name}>
            <span>{name}</span>
            {name === room.owner && <small>owner</small>}
            {mine && name !== me && <button className="quiet" aria-label={`Remove ${name}`} onClick={() => remove(name)}>Remove</button>}
          </li>
        ))}
      </ul>
      {mine && <TextForm draft={`invite ${room.id}`} label="Name" button="Invite" submit={invite} />}
    </aside>
  );
}

/** Stands where no room is open, or the URL has one that is not the user's. `known` is false while the list of rooms cannot be read. */
export function NoRoom({ id, known }: { id: string | undefined; known: boolean }) {
  const draft = id && drafts.get(`message ${id}`);
  return (
    <main className="empty">
      {known && <p>{id ? "You are not a member of this room." : "Choose a room, or create one."}</p>}
      {draft && <><p>You were writing:</p><blockquote>{draft}</blockquote></>}
      <Link href="/" className="narrow">‹ Rooms</Link>
    </main>
  );
}
