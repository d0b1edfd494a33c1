// An unmodified TypeScript client that the tests steer: a command on each line of standard input,
// an answer on each line of standard output.
//
//   node client.mjs 1|2 '{"url": …, "key": …, "browser": …}' | '{"command": …, "args": […], "env": {…}}'
import { createInterface } from "node:readline";

const [major, targetJSON] = process.argv.slice(2);
const target = JSON.parse(targetJSON);
const info = { name: "mcpfw-test", version: major };
// No member may be undefined. Version 2 would not recognize its own initialize, and would drop the session's ID.
const capabilities = { elicitation: target.browser ? { form: {}, url: {} } : { form: {} } };
const requestInit = target.key ? { headers: { Authorization: `Bearer ${target.key}` } } : undefined;

// What the user says to a question during the current command, and the messages of the questions so far.
let user;
let asked = "";

async function elicited({ params }) {
  asked += params.message;
  if (params.url) {
    await fetch(target.browser, { method: "POST", body: params.url });
  }
  return user ?? { action: "accept", content: { username: "ada", name: "ada" } };
}

async function version1() {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
  const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
  const { ElicitRequestSchema } = await import("@modelcontextprotocol/sdk/types.js");
  const client = new Client(info, { capabilities });
  client.setRequestHandler(ElicitRequestSchema, elicited);
  return [client, StdioClientTransport, StreamableHTTPClientTransport];
}

async function version2() {
  const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
  const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  const client = new Client(info, { capabilities, versionNegotiation: { mode: "auto" } });
  client.setRequestHandler("elicitation/create", elicited);
  return [client, StdioClientTransport, StreamableHTTPClientTransport];
}

const [client, Stdio, HTTP] = await (major === "1" ? version1() : version2());
await client.connect(target.url ? new HTTP(new URL(target.url), { requestInit }) : new Stdio(target));

async function run({ tool, args, resource }) {
  if (resource) {
    return { text: (await client.readResource({ uri: resource })).contents[0].text };
  }
  if (!tool) {
    return { text: (await client.listTools()).tools.map((t) => t.name).join(" ") };
  }
  const result = await client.callTool({ name: tool, arguments: args });
  return { text: result.content.map((c) => c.text ?? "").join("\n"), isError: result.isError };
}

for await (const line of createInterface({ input: process.stdin })) {
  const command = JSON.parse(line);
  [user, asked] = [command.user, ""];
  const answer = await run(command).catch((e) => ({ thrown: String(e) }));
  console.log(JSON.stringify({ ...answer, asked }));
}
await client.close();
