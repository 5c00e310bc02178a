// Serves the page, and tells the API of each visit.
import { createServer } from "node:http";

const { PORT, TERMBUS_PORT_API } = process.env;

async function page() {
  const reply = await fetch(`http://127.0.0.1:${TERMBUS_PORT_API}/visits`, { method: "POST" });
  const { title, visits } = await reply.json();
  return `${title}. This is visit ${visits}.\n`;
}

const server = createServer(async (request, response) => {
  response.setHeader("Content-Type", "text/plain; charset=utf-8");
  if (request.url !== "/") return response.writeHead(404).end();
  try {
    response.end(await page());
  } catch (error) {
    response.writeHead(502).end(`The API is away: ${error.message}\n`);
  }
});

server.listen(Number(PORT), "127.0.0.1", () => console.log(`open http://127.0.0.1:${PORT}/`));
