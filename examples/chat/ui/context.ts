import { createContext, use } from "react";
import type { Client, writesOf } from "./writes.ts";

/** What every part of the page needs. */
interface Chat {
  /** Is null on the server. */
  client: Client | null;
  me: string;
  writes: ReturnType<typeof writesOf>;
  /** Tells the user why a write failed, and shows any text of theirs that has nowhere else to go. */
  report: (error: unknown, text?: string) => void;
}

export const ChatContext = createContext<Chat | null>(null);

export function useChat(): Chat {
  const chat = use(ChatContext);
  if (!chat) throw new Error("useChat needs a ChatContext");
  return chat;
}
