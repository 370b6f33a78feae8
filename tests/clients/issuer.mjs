// A real OpenID provider on loopback, with new signing keys at each start. The arguments are the port
// and how many seconds a person's access token lasts.
//
// Each client with a secret is a user, and its scope holds the groups that it asks for. The client
// `opaque` gets opaque tokens, and `door` may ask about them. `identity` gets the marks of an ID token,
// and `bound` those of a token that is bound to a key.
//
// A person signs in through the public client `cli`, or one that registers itself. The cookie `who`
// stands for their name and password. `guest` is in no tenant's group, and `unwilling` does not consent.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { createRequire } from "node:module";

const path = createRequire(process.execPath).resolve("../lib/node_modules/oidc-provider");
const { default: Provider } = await import(path);
const port = Number(process.argv[2]);
const lifetime = Number(process.argv[3] ?? 600);
const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });

const provider = new Provider(`http://127.0.0.1:${port}`, {
  jwks: { keys: [{ ...key, kid: randomUUID() }] },
  clients: [
    ...["dev1", "other", "stale", "opaque", "door", "identity", "bound"].map((client_id) => ({
      client_id,
      client_secret: "secret",
      grant_types: ["client_credentials"],
      redirect_uris: [],
      response_types: [],
    })),
    {
      client_id: "cli",
      application_type: "native",
      token_endpoint_auth_method: "none",
      grant_types: ["authorization_code", "refresh_token"],
      redirect_uris: ["http://localhost/signed-in"],
    },
  ],
  features: {
    clientCredentials: { enabled: true },
    devInteractions: { enabled: false },
    deviceFlow: { enabled: true },
    registration: { enabled: true },
    introspection: { enabled: true, allowedPolicy: (_context, client) => client.clientId === "door" },
    revocation: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: (_context, audience, client) => ({
        audience,
        scope: "engineers operators guests",
        accessTokenFormat: client.clientId === "opaque" ? "opaque" : "jwt",
      }),
    },
  },
  formats: {
    customizers: {
      jwt(_context, { clientId }, jwt) {
        if (clientId === "identity") [jwt.header, jwt.payload.nonce] = [{ typ: "JWT" }, "n"];
        if (clientId === "bound") jwt.payload.cnf = { jkt: "a-thumbprint" };
      },
    },
  },
  ttl: {
    AccessToken: lifetime,
    ClientCredentials: (_context, _token, client) => (client.clientId === "stale" ? 1 : 600),
  },
  extraTokenClaims: (_context, { accountId, clientId, scope }) =>
    accountId
      ? { groups: [accountId === "guest" ? "guests" : "engineers"] }
      : { groups: scope.split(" "), preferred_username: "dev1", sub: clientId },
});

provider.use(async (context, next) => {
  if (!context.path.startsWith("/interaction/")) return next();
  const { params } = await provider.interactionDetails(context.req, context.res);
  const accountId = context.cookies.get("who", { signed: false }) ?? "dev1";
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  grant.addResourceScope(params.resource, params.scope);
  const result =
    accountId === "unwilling"
      ? { error: "access_denied" }
      : { login: { accountId }, consent: { grantId: await grant.save() } };
  context.redirect(await provider.interactionResult(context.req, context.res, result));
});
provider.listen(port, "127.0.0.1");
