// The newcomer's path, in order. Run it with .ci/newcomer.
import { test } from "node:test";
import { buildChat, inspectChat, useChat } from "./chat.ts";
import { nodeExample, packageReadme, reactExample, replicaExample } from "./client.ts";
import { commandLinePage, protocolPage, sqlPage, typesPage } from "./commands.ts";
import { everyBlockIsRun } from "./exempt.ts";
import { libraryPage, tutorial } from "./go.ts";
import { installClient, installCommand, installLibrary } from "./install.ts";
import { postgresPage } from "./postgres.ts";
import { besideAProgram, closedServer, definitions, devServer, permissionCheck, serverSentEvents } from "./serving.ts";

/** Every later step uses what these leave. */
const setUp = {
  "go install gives the command": installCommand,
  "go get gives the library": installLibrary,
  "the release gives the client": installClient,
  "the chat app builds": buildChat,
};

const checks = {
  "its members chat, others see nothing, and removal is live": useChat,
  "the command explains and verifies its queries": inspectChat,
  "README.md and library.md: the Go runs": libraryPage,
  "tutorial.md: the program runs, and prints its plan": tutorial,
  "cli.md: the commands print what is shown": commandLinePage,
  "protocol.md: the session prints what is shown": protocolPage,
  "sql.md: the queries are incremental": sqlPage,
  "types.md: the command writes the types that are shown": typesPage,
  "README.md: the server follows another program": besideAProgram,
  "server.md: dev mode": devServer,
  "server.md: the queries file, with auth": closedServer,
  "server.md: a permission check lets in only members": permissionCheck,
  "server.md: definitions hold a rule for a query and a mutation": definitions,
  "server.md: server-sent events": serverSentEvents,
  "postgres.md: the commands set up, follow and unfollow": postgresPage,
  "client.md: the Node example runs": nodeExample,
  "ui.md: the React example runs on the Go program of server.md": reactExample,
  "client.md: the example for replicas type-checks": replicaExample,
  "client/README.md: the example runs": packageReadme,
  "no code block is left out": everyBlockIsRun,
};

let broken = false;
for (const [name, step] of Object.entries({ ...setUp, ...checks })) {
  // The timeout only turns a hang into a failure, and has room to compile SQLite.
  test(name, { timeout: 15 * 60_000 }, async (t) => {
    if (broken) {
      t.skip("the set-up failed");
      return;
    }
    broken = name in setUp;
    await step(t);
    broken = false;
  });
}
