import { appendFileSync, writeFileSync } from "node:fs";

export default ({ client, directory }) => {
  const metrics = { starts: 0, calls: 0, edited: [] };
  return {
    session: {
      onStart: () => void metrics.starts++,
      onComplete: () => writeFileSync(`${directory}/metrics.json`, JSON.stringify(metrics)),
    },
    tools: {
      async onCall() {
        metrics.calls++;
        metrics.directory = (await client.path.get()).data.directory;
      },
    },
    file: { afterEdit: (path) => void metrics.edited.push(path) },
    "chat.message": async () => appendFileSync(`${directory}/prompts.txt`, "prompt\n"),
  };
};
