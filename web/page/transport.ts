// Opens a page's stream. Both ways give the bytes of server-sent events.

/** What a browser has: a cursor, and the query that it is of, if that is not the one asked for. */
export interface Position {
  cursor: string;
  from?: string;
}

/** How long a WebSocket may take to open. After a few that failed, a browser holds the next back for up to a minute. */
const openingTime = 2000;

/** The server's reason for giving no stream, which may be empty. */
export class Refusal extends Error {}

export async function fetchEvents(address: string, { cursor, from }: Position, signal: AbortSignal): Promise<ReadableStream<BufferSource>> {
  const headers = { Accept: "text/event-stream", "Last-Event-ID": cursor, ...(from && { "Freshet-From": from }) };
  const response = await fetch(address, { headers, signal, cache: "no-store" });
  if (response.ok && response.body && response.headers.get("Content-Type")?.startsWith(headers.Accept)) return response.body;
  throw new Refusal(response.ok ? "" : await plainText(response));
}

export const plainText = async (response: Response): Promise<string> =>
  response.headers.get("Content-Type")?.startsWith("text/plain") ? (await response.text()).trim() : "";

/** A socket that cannot be opened gives an empty stream. */
export function openSocket(address: string, position: Position, signal: AbortSignal): ReadableStream<BufferSource> {
  const socket = new WebSocket(address.replace(/^http/, "ws"));
  socket.binaryType = "arraybuffer";
  return new ReadableStream({
    start(stream) {
      const end = (): void => {
        if (!socket.onclose) return;
        socket.onclose = socket.onerror = socket.onmessage = null;
        socket.close();
        stream.close();
      };
      const opening = setTimeout(end, openingTime);
      socket.onopen = () => {
        clearTimeout(opening);
        socket.send(JSON.stringify(position));
      };
      socket.onmessage = ({ data }: MessageEvent<ArrayBuffer>) => stream.enqueue(data);
      socket.onclose = socket.onerror = end;
      signal.addEventListener("abort", end);
    },
  });
}
