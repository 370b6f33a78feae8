// A real OpenID provider on loopback, with new signing keys at each start. Each client is a user,
// and its scope holds the groups that it asks for. The argument is the port. The client `opaque`
// gets opaque tokens, and `door` may ask about them. `identity` gets the marks of an ID token, and
// `bound` those of a token that is bound to a key.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { createRequire } from "node:module";

const path = createRequire(process.execPath).resolve("../lib/node_modules/oidc-provider");
const { default: Provider } = await import(path);
const port = Number(process.argv[2]);
const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });

const provider = new Provider(`http://127.0.0.1:${port}`, {
  jwks: { keys: [{ ...key, kid: randomUUID() }] },
  clients: ["dev1", "other", "stale", "opaque", "door", "identity", "bound"].map((client_id) => ({
    client_id,
    client_secret: "secret",
    grant_types: ["client_credentials"],
    redirect_uris: [],
    response_types: [],
  })),
  features: {
    clientCredentials: { enabled: true },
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
  ttl: { ClientCredentials: (_context, _token, client) => (client.clientId === "stale" ? 1 : 600) },
  extraTokenClaims: (_context, token) => ({
    groups: token.scope.split(" "),
    preferred_username: "dev1",
    sub: token.clientId,
  }),
});
provider.listen(port, "127.0.0.1");
