export { connect } from "./client.js";
export { ErrorCode, FreshetError } from "./errors.js";
export type { Options, Socket, SocketConstructor } from "./options.js";
export type {
  Client,
  ExecResult,
  JsonValue,
  Param,
  Params,
  Row,
  Snapshot,
  Statement,
  Status,
  Subscription,
  Token,
  Value,
} from "./types.js";
