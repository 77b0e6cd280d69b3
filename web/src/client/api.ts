import type { components, paths } from "./generated.js";

/** A wire type by its name in the OpenAPI document, such as `Schema<"Message">`. */
export type Schema<Name extends keyof components["schemas"]> = components["schemas"][Name];

type Json<Body> = Body extends { content: { "application/json": infer Value } } ? Value : never;
type Operation<A extends Action> = paths[`/api/${A}`]["post"];
type ActionOf<Path> = Path extends `/api/${infer Name}` ? Name : never;

export type Action = ActionOf<keyof paths>;
export type Request<A extends Action> = Json<Operation<A>["requestBody"]>;
export type Reply<A extends Action> = Json<Operation<A>["responses"][200]>;

export type ServerEvent = Schema<"Event">;
export type EventOf<Type extends ServerEvent["Type"]> = Extract<ServerEvent, { Type: Type }>;

/** A refused or failed call. `Unreachable` means that no answer came, so the call may or may not have run. */
export class CasementError extends Error {
  constructor(
    readonly code: Schema<"ErrorCode"> | "Unreachable",
    message: string,
  ) {
    super(message);
  }

  get isAuthFailure(): boolean {
    return this.code.startsWith("AuthFailure");
  }
}
