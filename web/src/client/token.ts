import { CasementError } from "./api.js";

/** A bearer token, or a function that fetches one. The function is called again whenever its token is refused. */
export type TokenSource = string | (() => string | Promise<string>);

export class Tokens {
  #current?: Promise<string>;

  constructor(private readonly source: TokenSource) {}

  get(): Promise<string> {
    this.#current ??= (async () =>
      (typeof this.source === "string" ? this.source : await this.source()).trim())().catch((cause) => {
      this.#current = undefined;
      throw new CasementError("AuthFailure.InvalidAuthorization", `The token function failed: ${cause}`);
    });
    return this.#current;
  }

  /** Returns whether there is another token to try. Calls that were refused together share one refresh. */
  async replace(refused: Promise<string>): Promise<boolean> {
    if (this.#current === refused) this.#current = undefined;
    return (await this.get()) !== (await refused.catch(() => {}));
  }
}
