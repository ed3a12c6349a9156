import { useEffect, useRef, useState, type KeyboardEvent } from "react";
import { useChat } from "./context.ts";
import { reasonFor } from "./refusal.ts";

/** What has been typed and not submitted. It outlasts its form, as when another room is opened. */
export const drafts = new Map<string, string>();

interface Props {
  /** The key of its text in drafts. */
  draft: string;
  label: string;
  button: string;
  initial?: string;
  autoFocus?: boolean;
  submit: (text: string) => Promise<void>;
}

/** A field that is empty as soon as it is submitted, so that the user can type on. Refused text comes back to it, or to a notice. */
export function TextForm({ draft, label, button, initial, autoFocus, submit }: Props) {
  const { report } = useChat();
  const field = useRef<HTMLTextAreaElement>(null);
  const [reason, setReason] = useState("");

  // The field is uncontrolled, and so keeps what was typed before the script had loaded.
  useEffect(() => {
    const text = field.current?.value;
    if (!text) return;
    drafts.set(draft, text);
    field.current?.setSelectionRange(text.length, text.length);
  }, [draft]);

  async function submitText() {
    const text = field.current?.value.trim();
    if (!field.current || !text) return;
    field.current.value = "";
    drafts.delete(draft);
    setReason("");
    try {
      await submit(text);
    } catch (error) {
      giveBack(text, error);
    }
  }

  function giveBack(text: string, error: unknown) {
    if (field.current?.value === "") {
      field.current.value = text;
      drafts.set(draft, text);
      setReason(reasonFor(error));
    } else {
      report(error, text); // the form is gone, or has newer text
    }
  }

  function submitOnEnter(event: KeyboardEvent) {
    if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
    event.preventDefault();
    void submitText();
  }

  return (
    <div className="text-form">
      <textarea
        ref={field}
        rows={1}
        aria-label={label}
        placeholder={label}
        enterKeyHint="send"
        defaultValue={drafts.get(draft) ?? initial}
        autoFocus={autoFocus}
        onInput={(event) => drafts.set(draft, event.currentTarget.value)}
        onKeyDown={submitOnEnter}
      />
      <button className="primary" onClick={() => void submitText()}>{button}</button>
      {reason && <p role="alert">{reason}</p>}
    </div>
  );
}
