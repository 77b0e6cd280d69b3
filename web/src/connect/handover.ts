/** What the `/connect` window posts to its opener, which answers with a `Handover`. */
export const READY = "casement-connect-ready";

export interface Handover {
  token: string;
  pluginId: string;
}
