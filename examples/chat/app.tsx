import { useLiveQuery } from "freshet-client/react";
import { useActionState, useState } from "react";
import { createRoot } from "react-dom/client";
import { client, createRoom, invite, remove, send, user, type Message, type Room } from "./api.ts";

function Chat() {
  const { status, rows: rooms, error } = useLiveQuery<Room>(client, "rooms");
  const [chosen, choose] = useState<number>();
  const open = chosen ?? rooms[0]?.id;
  return (
    <>
      <nav>
        <p role="status">{user}: {error?.message ?? status}</p>
        {rooms.map(({ id, name }) => (
          <button key={id} aria-current={id === open} onClick={() => choose(id)}>{name}</button>
        ))}
        <Form field="New room" button="Create" submit={createRoom} />
      </nav>
      {open !== undefined && <Messages key={open} room={open} />}
      {rooms.map((room) => room.id === open && <Members key={room.id} room={room} />)}
    </>
  );
}

function Messages({ room }: { room: number }) {
  const { status, rows, error } = useLiveQuery<Message>(client, "messages", { room });
  return (
    <main>
      {error && <p role="alert">{error.message}</p>}
      <ol className={status}>
        {rows.toReversed().map(({ id, author, body }) => <li key={id}><b>{author}</b> {body}</li>)}
      </ol>
      <Form field="Message" button="Send" submit={(body) => send(room, body)} />
    </main>
  );
}

// Hiding the owner's controls is a courtesy. The server decides.
function Members({ room }: { room: Room }) {
  const mine = room.owner === user;
  return (
    <aside>
      {room.members.map((name) => (
        <div key={name}>
          <b>{name}</b>
          {mine && name !== user && <Form button="Remove" submit={() => remove(room.id, name)} />}
        </div>
      ))}
      {mine && <Form field="New member" button="Invite" submit={(name) => invite(room.id, name)} />}
    </aside>
  );
}

/** A button, perhaps with a text field. If submit fails, the form says why and keeps the text. */
function Form({ field, button, submit }: { field?: string; button: string; submit: (text: string) => Promise<void> }) {
  const [text, setText] = useState("");
  const [failure, action, busy] = useActionState(async () => {
    try {
      await submit(text);
      setText((typed) => (typed === text ? "" : typed));
      return "";
    } catch (error) {
      return error instanceof Error ? error.message : String(error);
    }
  }, "");
  return (
    <form action={action}>
      {field && <input aria-label={field} placeholder={field} required value={text} onChange={(event) => setText(event.target.value)} />}
      <button disabled={busy}>{button}</button>
      {failure && <p role="alert">{failure}</p>}
    </form>
  );
}

function DevLogin() {
  return (
    <form>
      <p>For development only: there is no password, so anybody can sign in as anybody.</p>
      <input name="user" aria-label="Name" placeholder="Name" required />
      <button>Sign in</button>
    </form>
  );
}

createRoot(document.body).render(user ? <Chat /> : <DevLogin />);
