// What the page asks of the server.
import { connect } from "freshet-client";

// FOR DEVELOPMENT ONLY: the address names the user, and the server believes it.
export const user = new URLSearchParams(location.search).get("user") ?? "";
const token = () => post("/dev/login", { user });

export const client = user ? connect("/live", { token }) : null;

/** A row of the query rooms. */
export interface Room {
  id: number;
  name: string;
  owner: string;
  members: string[];
}

/** A row of the query messages. */
export interface Message {
  id: number;
  author: string;
  body: string;
}

export async function send(room: number, body: string): Promise<void> {
  const result = await client?.exec("send", { room, body });
  if (!result?.changes) throw new Error("Only a member can write here, and at most 2,000 characters.");
}

export const createRoom = (name: string) => act("/rooms", name);
export const invite = (room: number, name: string) => act(`/rooms/${room}/invite`, name);
export const remove = (room: number, name: string) => act(`/rooms/${room}/remove`, name);

async function act(path: string, name: string): Promise<void> {
  await post(path, { name }, { Authorization: `Bearer ${await token()}` });
}

async function post(path: string, fields: Record<string, string>, headers: HeadersInit = {}): Promise<string> {
  const response = await fetch(path, { method: "POST", headers, body: new URLSearchParams(fields) });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return text;
}
