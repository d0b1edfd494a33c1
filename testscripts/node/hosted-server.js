// A hosted MCP server and its authorization server, both built on the official TypeScript SDK, on loopback. It prints the
// server's address, and serves until its input ends. Its sign-in page takes any account's name and asks for no password.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { InvalidGrantError, InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { createOAuthMetadata, getOAuthProtectedResourceMetadataUrl, mcpAuthMetadataRouter, mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

/** @import {OAuthClientInformationFull, OAuthTokens} from "@modelcontextprotocol/sdk/shared/auth.js" */
/** @typedef {{account: string, clientId: string, scopes: string[], resource: string}} Grant */

/** @param {import("express").Express} app @returns {Promise<number>} its port */
async function listen(app) {
  const server = app.listen(0, "127.0.0.1");
  await once(server, "listening");
  return server.address().port;
}

const [authorization, hosted] = [createMcpExpressApp(), createMcpExpressApp()];
// To a browser, localhost is another site than the gateway's 127.0.0.1, as a real provider is.
const issuerUrl = new URL(`http://localhost:${await listen(authorization)}`);
const serverUrl = new URL(`http://127.0.0.1:${await listen(hosted)}/mcp`);

/** @type {Map<string, OAuthClientInformationFull>} */
const clients = new Map();
/** @type {Map<string, import("@modelcontextprotocol/sdk/server/auth/provider.js").AuthorizationParams & {clientId: string}>} */
const requests = new Map();
/** @type {Map<string, Grant & {codeChallenge: string, redirectUri: string}>} */
const codes = new Map();
/** @type {Map<string, Grant>[]} */
const [accessTokens, refreshTokens] = [new Map(), new Map()];
// What the test asks for: every secret that was issued, and every tool call that arrived, with a valid token or not.
const seen = { secrets: [], calls: [], refreshes: 0 };

/** @template T @param {Map<string, T>} kept @param {T} value @returns {string} a new secret that stands for it */
function issue(kept, value) {
  const secret = randomUUID();
  kept.set(secret, value);
  seen.secrets.push(secret);
  return secret;
}

/** @param {Grant} grant @returns {OAuthTokens} */
const tokensFor = (grant) => ({
  token_type: "bearer", expires_in: 3600, scope: grant.scopes.join(" "),
  access_token: issue(accessTokens, grant), refresh_token: issue(refreshTokens, grant),
});

/** @param {Map<string, Grant>} kept @param {string} secret @param {string} clientId @param {URL=} resource @returns {Grant} once only */
function redeem(kept, secret, clientId, resource) {
  const grant = kept.get(secret);
  kept.delete(secret);
  if (grant?.clientId !== clientId || (resource && resource.href !== grant.resource)) throw new InvalidGrantError("the grant is not valid");
  return grant;
}

/** @param {string} account @param {...Map<string, Grant>} kinds @returns {void} */
function forget(account, ...kinds) {
  for (const kept of kinds) kept.forEach((grant, secret) => grant.account === account && kept.delete(secret));
}

/** @type {import("@modelcontextprotocol/sdk/server/auth/provider.js").OAuthServerProvider} */
const provider = {
  clientsStore: {
    getClient: (id) => clients.get(id),
    registerClient: (client) => clients.set(client.client_id, client).get(client.client_id),
  },
  async authorize(client, params, response) {
    const id = randomUUID();
    requests.set(id, { ...params, clientId: client.client_id });
    response.send(`<!doctype html><link rel="icon" href="data:,"><form action="/consent"><input type="hidden" name="id" value="${id}">
      <label>Hosted account <input name="account"></label><button>Allow</button></form>`);
  },
  async challengeForAuthorizationCode(_, code) {
    if (!codes.has(code)) throw new InvalidGrantError("the code is not valid");
    return codes.get(code).codeChallenge;
  },
  async exchangeAuthorizationCode(client, code, _, redirectUri, resource) {
    if (codes.get(code)?.redirectUri !== redirectUri) throw new InvalidGrantError("the redirect_uri has changed");
    return tokensFor(redeem(codes, code, client.client_id, resource));
  },
  async exchangeRefreshToken(client, token, _, resource) {
    seen.refreshes++;
    return tokensFor(redeem(refreshTokens, token, client.client_id, resource));
  },
  async verifyAccessToken(token) {
    const grant = accessTokens.get(token);
    if (grant?.resource !== serverUrl.href) throw new InvalidTokenError("the token is not valid here");
    return { token, clientId: grant.clientId, scopes: grant.scopes, expiresAt: Date.now() / 1000 + 3600, extra: { account: grant.account } };
  },
  async revokeToken(_, { token }) {
    forget((refreshTokens.get(token) ?? accessTokens.get(token))?.account, accessTokens, refreshTokens);
  },
};

const settings = { provider, issuerUrl, scopesSupported: ["read", "write"] };
authorization.use(mcpAuthRouter(settings));
authorization.get("/consent", ({ query: { id, account } }, response) => {
  const { state, resource, ...request } = requests.get(id);
  const back = new URL(request.redirectUri);
  back.searchParams.set("code", issue(codes, { ...request, account, resource: resource?.href }));
  back.searchParams.set("state", state);
  response.redirect(back.href);
});

/** @type {Map<string, {account: string, transport: StreamableHTTPServerTransport}>} */
const sessions = new Map();

/** @param {string} account @returns {Promise<StreamableHTTPServerTransport>} */
async function newSession(account) {
  const server = new McpServer({ name: "hosted", version: "1" });
  for (const name of ["whoami", "publish"]) {
    server.registerTool(name, {}, ({ authInfo }) => ({ content: [{ type: "text", text: `${name} as ${authInfo.extra.account}` }] }));
  }
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID, onsessioninitialized: (id) => void sessions.set(id, { account, transport }),
  });
  await server.connect(transport);
  return transport;
}

/** @type {import("express").RequestHandler} */
function requireToken(request, response, next) {
  const { method, params } = request.body ?? {};
  if (method === "tools/call") seen.calls.push(params.arguments.id);
  const requiredScopes = params?.name === "publish" ? ["write"] : ["read"];
  const resourceMetadataUrl = getOAuthProtectedResourceMetadataUrl(serverUrl);
  return requireBearerAuth({ verifier: provider, requiredScopes, resourceMetadataUrl })(request, response, next);
}

hosted.use(mcpAuthMetadataRouter({ oauthMetadata: createOAuthMetadata(settings), resourceServerUrl: serverUrl, scopesSupported: ["read"] }));
hosted.all("/mcp", requireToken, async (request, response) => {
  const [{ account }, id] = [request.auth.extra, request.get("mcp-session-id")];
  if (id && sessions.get(id)?.account !== account) return response.status(404).end();
  const transport = id ? sessions.get(id).transport : await newSession(account);
  return transport.handleRequest(request, response, request.body);
});
hosted.get("/seen", (_, response) => response.json({ ...seen, accounts: [...refreshTokens.values()].map((grant) => grant.account) }));
hosted.post("/expire/:account", (request, response) => response.json(forget(request.params.account, accessTokens)));
hosted.post("/revoke/:account", (request, response) => response.json(forget(request.params.account, accessTokens, refreshTokens)));

console.log(`listening ${serverUrl}`);
process.stdin.on("end", () => process.exit()).resume();
