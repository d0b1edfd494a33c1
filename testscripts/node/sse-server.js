// A server of the official SDK on the old HTTP+SSE transport, on loopback. It prints its URL, and serves until its input
// ends.
import { once } from "node:events";
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";

/** @param {string} text @returns {{content: {type: "text", text: string}[]}} */
const answer = (text) => ({ content: [{ type: "text", text }] });

/** @returns {McpServer} */
function newServer() {
  const mcp = new McpServer({ name: "old", version: "1" });
  mcp.registerTool("hello", {}, () => answer("hello over SSE"));
  mcp.registerTool("ask", {}, async () => {
    const requestedSchema = { type: "object", properties: { name: { type: "string" } } };
    const { content } = await mcp.server.elicitInput({ message: "Who?", requestedSchema });
    return answer(`hello ${content.name}`);
  });
  return mcp;
}

/** @type {Map<string, SSEServerTransport>} */
const sessions = new Map();

const server = createServer(async (request, response) => {
  const url = new URL(request.url, "http://127.0.0.1");
  const session = sessions.get(url.searchParams.get("sessionId"));
  if (request.method === "GET" && url.pathname === "/sse") {
    const transport = new SSEServerTransport("/messages", response);
    sessions.set(transport.sessionId, transport);
    response.on("close", () => sessions.delete(transport.sessionId));
    await newServer().connect(transport);
  } else if (request.method === "POST" && session) {
    await session.handlePostMessage(request, response);
  } else {
    response.writeHead(404).end();
  }
}).listen(0, "127.0.0.1");
await once(server, "listening");
console.log(`http://127.0.0.1:${server.address().port}/sse`);
process.stdin.on("end", () => process.exit()).resume();
