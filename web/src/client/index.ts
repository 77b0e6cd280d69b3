export * from "./api.js";
export * from "./client.js";
export * from "./messages.js";
export type { TokenSource } from "./token.js";
