// Refusals that no form can show. Each stays until it is dismissed, since it may have the only copy of the user's text.
import { useCallback, useState } from "react";
import { reasonFor } from "./refusal.ts";
import { newId } from "./writes.ts";

interface Notice {
  id: string;
  reason: string;
  text: string | undefined;
}

export function useNotices() {
  const [notices, setNotices] = useState<Notice[]>([]);
  const report = useCallback((error: unknown, text?: string) => {
    const notice = { id: newId(), reason: reasonFor(error), text };
    setNotices((earlier) => [...earlier, notice]);
  }, []);
  const dismiss = (id: string) => setNotices((earlier) => earlier.filter((each) => each.id !== id));
  return { notices, report, dismiss };
}

export function Notices({ notices, dismiss }: { notices: Notice[]; dismiss: (id: string) => void }) {
  return (
    <div className="notices">
      {notices.map(({ id, reason, text }) => (
        <div key={id}>
          <p role="alert">{reason}</p>
          <button className="quiet" onClick={() => dismiss(id)}>Dismiss</button>
          {text && <blockquote>{text}</blockquote>}
        </div>
      ))}
    </div>
  );
}
