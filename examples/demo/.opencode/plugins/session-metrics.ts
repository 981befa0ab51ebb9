// Counts what happens in a session and logs the totals at its end. State lasts between hooks.

type Context = { client: { app: { log(message: string): Promise<unknown> } } };

export const SessionMetrics = async ({ client }: Context) => {
  let prompts = 0;
  let finished: string[] = [];
  const edited = new Set<string>();

  return {
    session: {
      onStart() {
        prompts = 0;
        finished = [];
        edited.clear();
      },
      async onComplete() {
        const tools = `${finished.length} (${finished.join(", ")})`;
        await client.app.log(`prompts: ${prompts}, tools run: ${tools}, files edited: ${edited.size}`);
      },
    },
    message: {
      onSend() {
        prompts += 1;
      },
    },
    tools: {
      onResult(tool: string) {
        finished.push(tool);
      },
    },
    file: {
      afterEdit(path: string) {
        edited.add(path);
      },
    },
  };
};
