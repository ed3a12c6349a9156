import { isObject, setMember, type Json, type JsonObject } from "./json.js";

/** Returns bytes as the protocol spells them. */
export function encodeBlob(bytes: Uint8Array): JsonObject {
  const chunk = 8192; // the number of arguments to a call is limited
  let binary = "";
  for (let at = 0; at < bytes.length; at += chunk) binary += String.fromCharCode(...bytes.subarray(at, at + chunk));
  return { $blob: btoa(binary) };
}

/** Turns the BLOB columns of a row into bytes, in place. SQLite's JSON holds no BLOBs, so the `nested` columns are left alone. */
export function decodeBlobs(row: JsonObject, nested: readonly Json[]): void {
  for (const [column, value] of Object.entries(row)) {
    if (isObject(value) && typeof value.$blob === "string" && !nested.includes(column)) {
      setMember(row, column, decodeBlob(value.$blob));
    }
  }
}

/** Returns the bytes that base64 spells. */
export function decodeBlob(base64: string): Uint8Array {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}
