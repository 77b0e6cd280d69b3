// Integrators' tokens, revocation, and what plugins are told. Tokens are made and checked with Node's own crypto.
import crypto from "node:crypto";
import fs from "node:fs";
import { backend, test } from "./api/helpers.js";
import { expect } from "./harness/index.js";

const CHAT = "c".repeat(32);
const now = () => Math.floor(Date.now() / 1000);
const encode = (value: unknown) => Buffer.from(JSON.stringify(value)).toString("base64url");
const decode = (part: string) => JSON.parse(Buffer.from(part, "base64url").toString());
const result = (reply) => JSON.parse(reply.Result).structuredContent;

function signer(alg: "RS256" | "ES256", kid: string = alg) {
  const { publicKey, privateKey } =
    alg === "RS256"
      ? crypto.generateKeyPairSync("rsa", { modulusLength: 2048 })
      : crypto.generateKeyPairSync("ec", { namedCurve: "P-256" });
  const sign = (claims = {}) => {
    const usual = { iss: "https://id.acme.example", aud: "casement", sub: "ada", iat: now(), exp: now() + 600 };
    const signed = `${encode({ alg, kid })}.${encode({ ...usual, ...claims })}`;
    const signature = crypto.sign("sha256", Buffer.from(signed), { key: privateKey, dsaEncoding: "ieee-p1363" });
    return `${signed}.${signature.toString("base64url")}`;
  };
  return { sign, jwk: { ...publicKey.export({ format: "jwk" }), kid } };
}

async function publishedKey(host, assertion: string) {
  const { keys } = await (await fetch(`${host.url}/.well-known/jwks.json`)).json();
  return keys.find(({ kid }) => kid === decode(assertion.split(".")[0]).kid);
}

/** The claims of an assertion, after checking it against the keys that the host publishes now. */
async function verified(host, assertion: string) {
  const [header, claims, signature] = assertion.split(".");
  const jwk = await publishedKey(host, assertion);
  expect(jwk).toMatchObject({ alg: "ES256" });
  expect(jwk).not.toHaveProperty("d");
  const key = { key: jwk, format: "jwk", dsaEncoding: "ieee-p1363" } as const;
  expect(crypto.verify("sha256", Buffer.from(`${header}.${claims}`), key, Buffer.from(signature, "base64url"))).toBe(
    true,
  );
  return decode(claims);
}

test("an issuer's tokens sign in its tenant's users, and give no more than that", async ({ serve, site, plugin }) => {
  const [rsa, ec, next] = [signer("RS256"), signer("ES256"), signer("ES256", "next")];
  const issuer = await site();
  const publish = (...signers) =>
    (issuer.files["/keys.json"] = JSON.stringify({ keys: signers.map(({ jwk }) => jwk) }));
  const host = await serve({
    toml: `${plugin({}).toml("ledger")}groups = ["finance"]\n${plugin({}).toml("payroll")}groups = ["people"]
      [[credentials]]\nsecret_id = "acme"\nsecret_key = "acme-secret"
      [[issuers]]\ntenant = "acme"\nissuer = "https://id.acme.example"\naudience = "casement"
      jwks_url = "http://127.0.0.1:${issuer.port}/keys.json"\ngroups_claim = "realm.roles"\ngroups = ["finance"]`,
  });
  const session = (token: string) => host.api("DescribeSession", {}, token);
  await expect(session(rsa.sign())).rejects.toThrow("FailedOperation");
  publish(rsa, ec);

  const { ConversationId } = await backend(host)("CreateConversation", { UserId: "ada" });
  for (const { sign } of [rsa, ec]) {
    await host.api("DescribeConversation", { ConversationId }, sign({ aud: ["other", "casement"] }));
    expect(await session(sign({ admin: true, approver: true }))).toMatchObject({ Admin: false, Approver: false });
  }
  const plugins = async (claims) => (await host.api("DescribePluginSummaryList", {}, ec.sign(claims))).TotalCount;
  expect([await plugins({ realm: { roles: ["finance", "people"] } }), await plugins({ groups: ["finance"] })]).toEqual([
    1, 0,
  ]);

  const keyAsSecret = `${encode({ alg: "HS256", kid: "RS256" })}.${rsa.sign().split(".")[1]}`;
  for (const token of [
    rsa.sign({ aud: "other" }),
    rsa.sign({ iss: "https://id.other.example" }),
    rsa.sign({ exp: now() - 1 }),
    rsa.sign({ exp: undefined }),
    rsa.sign({ nbf: now() + 600 }),
    rsa.sign({ sub: undefined }),
    rsa.sign({ iat: undefined }),
    signer("ES256").sign(),
    `${keyAsSecret}.${crypto.createHmac("sha256", rsa.jwk.n).update(keyAsSecret).digest("base64url")}`,
  ]) {
    await expect(session(token), JSON.stringify(decode(token.split(".")[1]))).rejects.toThrow("InvalidAuthorization");
  }

  publish(next);
  const token = next.sign();
  await session(token);
  host.cli("revoke", "--user", "acme:ada");
  await expect.poll(() => session(token).catch(String)).toContain("revoked");
  await session(next.sign({ iat: now() + 1 }));
});

test("signing out, revoking and rotating each end the right tokens and their sockets", async ({ host, connect }) => {
  const act = backend(host);
  const mint = async (UserId: string) => (await act("CreateUserToken", { UserId })).Token;
  const tokens = [await mint("ada"), await mint("ada"), await mint("bob"), host.token("ada")];
  const sockets = await Promise.all(tokens.map((token) => connect(token)));
  const unspent = (await host.api("CreateWebSocketToken", {}, tokens[0])).Token;
  const works = (token: string) => host.api("DescribeSession", {}, token).then(Boolean, () => false);
  async function expectWorking(...expected: boolean[]) {
    await expect.poll(() => sockets.map(({ socket }) => socket.connected)).toEqual(expected);
    expect(await Promise.all(tokens.map(works))).toEqual(expected);
  }

  await host.api("SignOut", {}, tokens[0]);
  await expectWorking(false, true, true, true);
  expect((await sockets[0].next("error")).Error.Code).toBe(460001);
  await expect(connect(unspent)).rejects.toThrow("revoked");
  host.cli("revoke", "--user", "acme:ada");
  await expectWorking(false, false, true, true);
  expect(await works(await mint("ada"))).toBe(true);
  host.cli("rotate-keys");
  await expectWorking(false, false, false, false);

  await host.restart();
  await expectWorking(false, false, false, false);
  expect(await works(await mint("bob"))).toBe(true);
  expect(host.cli("audit", "--json", "--kind", "access").split("\n")).toHaveLength(3);
});

test("a stream ends with its token, and the turn goes on", async ({ host, model }) => {
  await model.script([{ text: "Before " }, { gate: "g" }, { text: "after" }]);
  const body = JSON.stringify({ ConversationId: CHAT, Incremental: true, Contents: [{ Type: "text", Text: "Go" }] });
  const headers = { authorization: `Bearer ${host.token()}` };
  const stream = await fetch(`${host.url}/adp/v2/chat`, { method: "POST", headers, body });
  await host.api("SignOut");
  expect(await stream.text()).toContain("460001");
  await model.release("g");
  const history = () =>
    host.api("DescribeConversationMessageList", { ConversationId: CHAT }, host.cli("token", "--user", "ada"));
  await expect.poll(async () => JSON.stringify(await history())).toContain("Before after");
});

test("a plugin can verify who is calling, from a header or from _meta", async ({ serve, plugin, start }) => {
  const [piped, remote] = [0, 1].map(() => plugin({ tools: [{ name: "echo" }] }));
  const url = await start([...remote.command, "--listen", "127.0.0.1:0"]).firstLine();
  const host = await serve({
    toml: `${piped.toml("piped")}assertion = true\n[plugins.remote]\nurl = "${url}"\nheaders.X-Who = "{{user.assertion}}"`,
  });
  await expect(() => host.run("piped", "echo")).toPass();
  const first = piped.received()[0]._meta["casement/assertion"];
  const claims = await verified(host, first);
  expect(claims).toMatchObject({ iss: host.url, aud: "piped", sub: "ada", exp: claims.iat + 300 });
  await expect(host.api("DescribeSession", {}, first)).rejects.toThrow("InvalidAuthorization");

  await host.run("remote", "echo");
  const logged = fs.readFileSync(remote.command.at(-1), "utf8").trim().split("\n");
  const { headers, params } = logged.map((line) => JSON.parse(line)).find(({ method }) => method === "tools/call");
  expect(await verified(host, headers["x-who"])).toMatchObject({ aud: "remote", sub: "ada" });
  expect(params._meta).not.toHaveProperty("casement/assertion");

  host.cli("rotate-keys");
  await expect.poll(() => publishedKey(host, first)).toBeUndefined();
  const token = host.cli("token", "--user", "ada");
  const { ConversationId } = await host.api("CreateConversation", {}, token);
  await host.api("RunTool", { ConversationId, PluginId: "piped", ToolName: "echo" }, token);
  await verified(host, piped.received().at(-1)._meta["casement/assertion"]);
});

test("users get a process and a demo list of their own", async ({ serve, plugin }) => {
  const own = plugin({ tools: [{ name: "whoami", reply: { whoami: true } }] });
  const toml = `${own.toml("own")}processes = 2\nenv.FIXTURE_HOME = "/notes/{{user.id}}"`;
  const host = await serve({ args: ["--demo"], toml });
  async function run(user: string, PluginId: string, ToolName: string, args = {}) {
    const token = host.token(user);
    await expect
      .poll(async () => (await host.api("DescribePlugin", { PluginId }, token)).Plugin.ToolList)
      .not.toEqual([]);
    const { ConversationId } = await host.api("CreateConversation", {}, token);
    return result(
      await host.api("RunTool", { ConversationId, PluginId, ToolName, Arguments: JSON.stringify(args) }, token),
    );
  }

  const seen = [];
  for (const user of ["ada", "../bob", "ada", "cy"]) seen.push(await run(user, "own", "whoami"));
  expect(seen.map(({ env }) => env.FIXTURE_HOME)).toEqual([
    "/notes/ada",
    "/notes/%2E.%2Fbob",
    "/notes/ada",
    "/notes/cy",
  ]);
  expect(seen.map(({ pid }) => seen.findIndex((other) => other.pid === pid))).toEqual([0, 1, 0, 3]);
  // The third user took the place of the one who had been idle longest. Signal 0 only asks whether a process exists.
  await expect(() => expect(() => process.kill(seen[1].pid, 0)).toThrow("ESRCH")).toPass();

  await run("ada", "todo", "add_todo", { title: "Ada's" });
  expect((await run("cy", "todo", "show_todos")).todos).toEqual([]);
  expect((await run("ada", "todo", "show_todos")).todos).toMatchObject([{ title: "Ada's" }]);
});
