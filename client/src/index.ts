export { connect } from "./client.js";
export { ErrorCode, FreshetError } from "./errors.js";
export type { Options, Socket, SocketConstructor } from "./options.js";
export { preload, preloadList, type PreloadOptions } from "./preload.js";
export { preloadedRows } from "./preloaded.js";
export { insertRow, removeRow, updateRow, type Placement } from "./rows.js";
export type { Booleans, Names, Schema, Signature } from "./schema.js";
export type {
  Client,
  Edit,
  ExecOptions,
  ExecResult,
  JsonValue,
  List,
  ListOptions,
  ListSnapshot,
  Param,
  Params,
  Preloaded,
  Row,
  Snapshot,
  SqlValue,
  Statement,
  Status,
  SubscribeOptions,
  Subscription,
  Token,
  TypedClient,
  TypedEdit,
  Value,
} from "./types.js";
