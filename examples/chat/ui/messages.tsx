import type { Preloaded } from "freshet-client";
import { useLiveList } from "freshet-client/react";
import { memo, useEffect, useRef, useState, useSyncExternalStore } from "react";
import type { MessagesRow } from "../names.ts";
import { useChat } from "./context.ts";
import { drafts, TextForm } from "./text-form.tsx";
import { notYet } from "./writes.ts";

/** A room's history. The list has the newest message first, and grows as the reader scrolls up. */
export function Messages({ room, preloaded }: { room: string; preloaded: Preloaded<MessagesRow> | undefined }) {
  const { client } = useChat();
  const { rows, error, hasMore, loadMore } = useLiveList(client, "messages", { room }, { preloaded, suspense: true });
  if (error) return <p className="hint">The messages cannot be loaded just now.</p>;
  return (
    <div>
      {hasMore ? <More key={rows.length} load={loadMore} /> : <p className="hint">This is the start of the room.</p>}
      <ol>{rows.toReversed().map((message) => <Message key={message.id} message={message} />)}</ol>
    </div>
  );
}

/** Calls load when it comes near to being seen. */
function More({ load }: { load: () => void }) {
  const hint = useRef<HTMLParagraphElement>(null);
  useEffect(() => {
    if (!hint.current) return;
    const options = { root: hint.current.closest(".history"), rootMargin: "400px" };
    const observer = new IntersectionObserver((entries) => {
      if (entries.some((entry) => entry.isIntersecting)) load();
    }, options);
    observer.observe(hint.current);
    return () => observer.disconnect();
  }, [load]);
  return <p className="hint" ref={hint}>Loading older messages…</p>;
}

// A row that has not changed is the same object, so memo skips it.
const Message = memo(function Message({ message }: { message: MessagesRow }) {
  const { id, author, body, sentAt, edited } = message;
  const { me, writes, report } = useChat();
  const [editing, setEditing] = useState(false);
  function save(text: string) {
    setEditing(false);
    return writes.editMessage(id, text);
  }
  function cancel() {
    setEditing(false);
    drafts.delete(`edit ${id}`);
  }
  return (
    <li className={sentAt === notYet ? "pending" : undefined}>
      <div className="byline">
        <b>{author}</b>
        <small>{sentAt === notYet ? "sending…" : <Time seconds={sentAt} />}</small>
        {edited && <small>edited</small>}
        {author === me && (
          <span className="actions">
            {editing && <button className="quiet" onClick={() => void writes.deleteMessage(id).catch(report)}>Delete</button>}
            <button className="quiet" onClick={editing ? cancel : () => setEditing(true)}>{editing ? "Cancel" : "Edit"}</button>
          </span>
        )}
      </div>
      {editing && <TextForm draft={`edit ${id}`} label="Edit message" button="Save" initial={body} submit={save} autoFocus />}
      {!editing && <p>{body}</p>}
    </li>
  );
});

const timeFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const never = () => () => undefined;

/** Only the browser knows the reader's time zone, so the server leaves the text out. */
function Time({ seconds }: { seconds: number }) {
  const date = new Date(seconds * 1000);
  return <time dateTime={date.toISOString()}>{useSyncExternalStore(never, () => timeFormat.format(date), () => "")}</time>;
}
