export const Notes = async ({ client, $ }) => {
  const edited = new Set<string>();
  return {
    "shell.env": async (_input, output) => {
      output.env.AGENT_NAME = "example agent";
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
        execute: ({ file }) => $`wc -l < ${file}`.text(),
      },
    },
  };
};
