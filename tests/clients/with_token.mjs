// Usage: with_token.mjs PORT TARGET-PORT TOKEN
// A proxy on loopback that adds a bearer token, for clients that cannot send one.

import { createServer, request } from "node:http";

const [port, target, token] = process.argv.slice(2);

createServer((incoming, outgoing) => {
  const headers = [...incoming.rawHeaders, "Authorization", `Bearer ${token}`];
  const options = { host: "127.0.0.1", port: target, path: incoming.url, method: incoming.method, headers };
  const forwarded = request(options, (reply) => {
    outgoing.writeHead(reply.statusCode, reply.rawHeaders);
    reply.pipe(outgoing);
  });
  forwarded.on("error", () => outgoing.destroy());
  incoming.pipe(forwarded);
}).listen(Number(port), "127.0.0.1");
