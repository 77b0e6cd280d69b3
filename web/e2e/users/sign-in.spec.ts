// Signing in through a real OpenID provider.
import { once } from "node:events";
import http from "node:http";
import Provider from "oidc-provider";
import { button } from "../chat/helpers.js";
import { test as base, composer, expect, freePort } from "../harness/index.js";

const GROUPS = { root: ["staff", "admins"], ada: ["staff"], eve: [] };

const test = base.extend({
  host: async ({ serve }, use) => {
    const server = http.createServer().listen(0, "127.0.0.1");
    await once(server, "listening");
    const issuer = `http://localhost:${server.address().port}`;
    const port = await freePort();
    const provider = new Provider(issuer, {
      clients: [
        { client_id: "casement", client_secret: "secret", redirect_uris: [`http://127.0.0.1:${port}/auth/callback`] },
      ],
      claims: { openid: ["sub", "groups"] },
      cookies: { keys: ["test"] },
      findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, groups: GROUPS[sub] }) }),
    });
    server.on("request", provider.callback());
    const toml = `[sign_in]
      issuer = "${issuer}"
      client_id = "casement"
      client_secret = "secret"
      allowed_groups = ["staff"]
      admin_groups = ["admins"]`;
    await use(await serve({ port, toml }));
    server.close().closeAllConnections();
  },
});

async function signIn(page, user: string) {
  await button(page, "Sign in").click();
  await page.getByPlaceholder("login").fill(user);
  await page.getByPlaceholder("password").fill("any");
  await button(page, "Sign-in").click();
  await button(page, "Continue").click();
}

test("a person signs in, lands where they were going, and signing out ends their token", async ({ page, host }) => {
  const { ConversationId } = await host.api("CreateConversation");
  await host.api("ModifyConversation", { ConversationId, Title: "Before" });
  await page.goto(`${host.url}/c/${ConversationId}`);
  await signIn(page, "ada");
  await expect(page.getByRole("heading", { name: "Before" })).toBeVisible();
  await expect(page).toHaveURL(`${host.url}/c/${ConversationId}`);
  const { token } = await page.evaluate(() => JSON.parse(localStorage.casement));
  expect(await host.api("DescribeSession", {}, token)).toMatchObject({ UserId: "ada", Admin: false });

  await button(page, "Settings").click();
  await button(page, "Sign out").click();
  await expect(button(page, "Sign in")).toBeVisible();
  await expect.poll(() => host.api("DescribeSession", {}, token).catch(String)).toContain("AuthFailure");
});

test("a member of the admin group signs in to the console, and is signed out when revoked", async ({ page, host }) => {
  await page.goto(`${host.url}/console`);
  await signIn(page, "root");
  await expect(page.getByRole("link", { name: "Audit" })).toBeVisible();
  await page.goto(host.url);
  await expect(composer(page)).toBeVisible();
  host.cli("revoke", "--user", "root");
  await expect(page.getByRole("heading", { name: "You are signed out" })).toBeVisible();
});

test("someone outside the allowed groups is told why", async ({ page, host }) => {
  await page.goto(host.url);
  await signIn(page, "eve");
  await expect(page.getByRole("alert")).toContainText(/group/);
  await expect(page).toHaveURL(`${host.url}/`);
});

test("a link cannot put its own words on the sign-in form", async ({ page, host }) => {
  await page.goto(`${host.url}/#error=Send+your+password+to+us`);
  await expect(page.getByRole("alert")).toHaveText("Signing in did not work. Try again.");
});
