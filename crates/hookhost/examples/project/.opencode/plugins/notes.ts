export const Notes = async ({ client, directory, $ }) => {
  const edited = new Set<string>();
  return {
    "shell.env": async (_input, output) => {
      output.env.AGENT_NAME = "example agent";
    },
    permission: {
      bash: (command: string) => (command.includes("--force") ? { decision: "ask", reason: "it overwrites" } : undefined),
    },
    file: { afterEdit: (path: string) => void edited.add(path) },
    session: {
      async onComplete({ id }) {
        const { data: session } = await client.session.get({ path: { id } });
        await client.tui.showToast({ body: { message: `${session.title}: ${edited.size} file edited`, variant: "info" } });
      },
    },
    tool: {
      count_lines: {
        description: "Counts the lines of a file",
        args: { file: { type: "string" } },
        execute: async ({ file }) => ({
          title: file,
          output: await $`wc -l < ${file}`.text(),
          attachments: [{ type: "file", mime: "text/plain", filename: file, url: `file://${directory}/${file}` }],
        }),
      },
    },
  };
};
