// Every write of the chat: a name from queries.sql, and an edit that shows it before the server has answered.
// The client sends each exactly once and in order, through any reconnect, and takes its edit back if it is refused.
import { insertRow, removeRow, updateRow, type ExecResult, type TypedClient } from "freshet-client";
import type { RoomsRow, Schema } from "../names.ts";
import { Refusal } from "./refusal.ts";

export type Client = TypedClient<Schema>;

/** The sentAt of a message that the server has yet to take. */
export const notYet = 0;

export const newId = (): string => Array.from(crypto.getRandomValues(new Uint8Array(16)), (n) => n.toString(16).padStart(2, "0")).join("");

/** Sorts as the queries do. */
const byName = (a: { name: string }, b: { name: string }): number => (a.name < b.name ? -1 : a.name > b.name ? 1 : 0);

/** Waits for a write, and fails with `refusal` if it matched no row. */
async function saved(write: Promise<ExecResult<unknown>> | undefined, refusal: string): Promise<void> {
  const result = await write;
  if (!result?.changes) throw new Refusal(refusal);
}

/** Returns a user's writes. The server renders with no client, and calls none of them. */
export const writesOf = (client: Client | null, me: string) => ({
  createRoom(id: string, name: string) {
    const room = { id, name, owner: me, members: [{ name: me }] };
    const write = client?.exec("createRoom", { id, name }, {
      optimistic: (edit) => edit("rooms", {}, (rows) => insertRow(rows, room, { key: "id", at: byName })),
    });
    return saved(write, "You are signed out.");
  },

  invite(room: string, user: string) {
    const add = ({ members }: RoomsRow) => ({ members: insertRow(members, { name: user }, { key: "name", at: byName }) });
    const write = client?.exec("invite", { room, user }, {
      optimistic: (edit) => edit("rooms", {}, (rows) => updateRow(rows, { id: room }, add)),
    });
    return saved(write, "Only the room's owner can invite.");
  },

  removeMember(room: string, user: string) {
    const remove = ({ members }: RoomsRow) => ({ members: removeRow(members, { name: user }) });
    const write = client?.exec("removeMember", { room, user }, {
      optimistic: (edit) => edit("rooms", {}, (rows) => updateRow(rows, { id: room }, remove)),
    });
    return saved(write, "They are not in this room, or it is not yours.");
  },

  send(room: string, body: string) {
    const message = { id: newId(), author: me, body, sentAt: notYet, edited: false };
    const write = client?.exec("send", { id: message.id, room, body }, {
      optimistic: (edit) => edit("messages", { room }, (rows) => insertRow(rows, message, { key: "id", at: "start" })),
    });
    return saved(write, "Only the room's members can write in it.");
  },

  editMessage(id: string, body: string) {
    const write = client?.exec("editMessage", { id, body }, {
      optimistic: (edit) => edit("messages", {}, (rows) => updateRow(rows, { id }, { body, edited: true })),
    });
    return saved(write, "That message is gone, or you are no longer in its room.");
  },

  deleteMessage(id: string) {
    const write = client?.exec("deleteMessage", { id }, {
      optimistic: (edit) => edit("messages", {}, (rows) => removeRow(rows, { id })),
    });
    return saved(write, "That message is gone, or you are no longer in its room.");
  },
});
