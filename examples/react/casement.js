import { CommonClient } from "tencentcloud-sdk-nodejs-common";

export const CASEMENT_URL = new URL(process.env.CASEMENT_URL ?? "http://127.0.0.1:7340");

const client = new CommonClient(CASEMENT_URL.host, "2026-05-20", {
  credential: { secretId: "example", secretKey: process.env.CASEMENT_SECRET_KEY },
  // A call stays open while it waits for approval (10 minutes at most) and for the tool (5 minutes).
  profile: { httpProfile: { protocol: `${CASEMENT_URL.protocol}//`, reqTimeout: 15 * 60 } },
});

/** Runs one of Casement's actions for a user. */
export const act = (user, action, request) => client.request(action, { UserId: user, ...request });
